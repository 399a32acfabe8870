// Draws the chart, its legend and the curve. Text from the file is only ever appended as text.

const LEFT = 84, WIDTH = 1000, RIGHT = LEFT + WIDTH;
const MEMORY_TOP = 22, MEMORY_HEIGHT = 280, MEMORY_BASE = MEMORY_TOP + MEMORY_HEIGHT;
const MARKER_RADIUS = 8, MARKER_Y = MEMORY_BASE + 14;
const TRACKS_TOP = MEMORY_BASE + 34, TRACK_HEIGHT = 26, TRACK_PITCH = TRACK_HEIGHT + 6;
const TRACKS =
    [['compute', 'compute'], ['to-device', 'to device'], ['to-host', `to ${data.store}`]];
const TRACKS_BASE = TRACKS_TOP + TRACKS.length * TRACK_PITCH;

/** @type {(parent: Element, tag: string, attributes?: Object, text?: string) => Element} */
function add(parent, tag, attributes = {}, text = '') {
    const element = document.createElementNS(parent.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes))
        element.setAttribute(name, value);
    element.append(text);
    return parent.appendChild(element);
}

/** @type {(parent: Element, x: number, y: number, anchor: string, text: string) => Element} */
function addLabel(parent, x, y, anchor, text) {
    return add(parent, 'text', {x, y: y + 4, 'text-anchor': anchor, class: 'halo'}, text);
}

/** The outline between two heights for each column. @type {(a: number[], b: number[]) => string} */
function areaPath(lower, upper) {
    /** @type {(heights: number[], xAt: (at: number) => number) => string} */
    const edge = (heights, xAt) =>
        heights.map(y => y.toFixed(1))
            .map((y, at, all) => (y === all[at - 1] ? '' : `H${xAt(at)}V${y}`))
            .join('');
    return `M${LEFT} ${lower[0]}${edge(upper, at => LEFT + at)}H${RIGHT}` +
           `${edge([...lower].reverse(), at => RIGHT - at)}H${LEFT}Z`;
}

/** @type {(y: number) => number[]} */
function flat(y) {
    return new Array(WIDTH).fill(y);
}

/** Round values from FROM to TO, and their spacing. @type {(from: number, to: number) => Array} */
function decimalTicks(from, to) {
    const decade = 10 ** Math.floor(Math.log10((to - from) / 8));
    const step = decade * [1, 2, 5, 10].find(factor => (to - from) / (decade * factor) <= 10);
    const ticks = [];
    for (let count = Math.ceil(from / step); count * step <= to; count++)
        ticks.push(count * step);
    return [ticks, step];
}

/** @type {(top: number) => number[]} */
function sizeTicks(top) {
    const step = Math.max(2 ** Math.ceil(Math.log2(top / 8)), 1);
    return Array.from({length: Math.floor(top / step) + 1}, (_, count) => count * step);
}

/** @typedef {View & {top: number}} Scale */

/** @type {(scale: Scale, ns: number) => number} */
const xAt = (scale, ns) => LEFT + (ns - scale.from) / (scale.to - scale.from) * WIDTH;

/** @type {(scale: Scale, bytes: number) => number} */
const yAt = (scale, bytes) => MEMORY_BASE - Math.min(bytes / scale.top, 1) * MEMORY_HEIGHT;

/** @type {(svg: Element, scale: Scale) => void} */
function drawAxes(svg, scale) {
    const [times, step] = decimalTicks(scale.from, scale.to);
    for (const ns of times) {
        add(svg, 'path', {class: 'grid', d: `M${xAt(scale, ns)} ${MEMORY_TOP}V${TRACKS_BASE}`});
        addLabel(svg, xAt(scale, ns), TRACKS_BASE + 8, 'middle', ns ? timeText(ns, step) : '0');
    }
    for (const bytes of sizeTicks(scale.top)) {
        add(svg, 'path', {class: 'grid', d: `M${LEFT} ${yAt(scale, bytes)}H${RIGHT}`});
        addLabel(svg, LEFT - 8, yAt(scale, bytes), 'end', sizeText(bytes));
    }
}

/**
 * The outline of group AT in COLUMNS.
 * @type {(scale: Scale, all: Column[], at: number) => string}
 */
function groupPath(scale, columns, at) {
    /** @type {(count: number) => number[]} */
    const edge = count => columns.map(
        ({sums}) => yAt(scale, sums.subarray(0, count).reduce((a, b) => a + b, data.fixed)));
    return areaPath(edge(at), edge(at + 1));
}

/** @type {(svg: Element, scale: Scale, columns: Column[]) => void} */
function drawMemory(svg, scale, columns) {
    if (data.isPlan) {
        const live = spanColumns(data.tracks.unplanned, scale, WIDTH,
                                 (most, span) => Math.max(most, span[5]));
        add(svg, 'path',
            {class: 'unplanned', d: areaPath(flat(MEMORY_BASE), live.map(at => yAt(scale, at)))});
    }
    add(svg, 'path',
        {fill: '#39424e', d: areaPath(flat(MEMORY_BASE), flat(yAt(scale, data.fixed)))});
    bands.forEach((band, at) => add(svg, 'path',
                                    {class: 'band', fill: band.colour,
                                     d: groupPath(scale, columns, at)}));
    const y = yAt(scale, data.level), note = data.level > scale.top ? ', off the scale' : '';
    add(svg, 'path', {class: 'limit', d: `M${LEFT} ${y}H${RIGHT}`});
    addLabel(svg, RIGHT - 6, y - 11, 'end',
             `${data.isPlan ? 'limit' : 'minimum limit'} ${sizeText(data.level)}${note}`);
}

/** A track's height is the share of the time for which it is busy. @type {typeof drawAxes} */
function drawTracks(svg, scale) {
    /** @type {(track: string, base: number, height: number) => void} */
    const fill = (track, base, height) => {
        const busy = spanColumns(data.tracks[track], scale, WIDTH,
                                 (sum, span, share) => sum + share * span[2] / span[1]);
        add(svg, 'path',
            {class: track,
             d: areaPath(flat(base), busy.map(at => base + Math.min(at, 1) * height))});
    };
    TRACKS.forEach(([track, label], at) => {
        const y = TRACKS_TOP + at * TRACK_PITCH;
        addLabel(svg, LEFT - 8, y + TRACK_HEIGHT / 2, 'end', label);
        add(svg, 'rect', {class: 'track', x: LEFT, y, width: WIDTH, height: TRACK_HEIGHT});
        fill(track, y + TRACK_HEIGHT, -TRACK_HEIGHT);
    });
    fill('in-place', TRACKS_TOP + TRACK_HEIGHT, -TRACK_HEIGHT);
    fill('stall', TRACKS_TOP, TRACK_HEIGHT);
}

/**
 * Numbers the stalls as their table does, each moved clear of the others.
 * @type {typeof drawAxes}
 */
function drawMarkers(svg, scale) {
    const pitch = 2 * MARKER_RADIUS + 3;
    const markers = data.markers.map(([start, ns], at) => ({at, x: xAt(scale, start + ns / 2)}))
                        .filter(({x}) => x >= LEFT && x <= RIGHT)
                        .sort((a, b) => a.x - b.x);
    let least = LEFT;
    markers.forEach(({at, x}, order) => {
        const placed = Math.min(Math.max(x, least), RIGHT - (markers.length - 1 - order) * pitch);
        least = placed + pitch;
        add(svg, 'path',
            {class: 'leader', d: `M${placed} ${MARKER_Y + MARKER_RADIUS}L${x} ${TRACKS_TOP}`});
        const marker = add(svg, 'g', {class: 'marker', 'data-row': at});
        add(marker, 'circle', {class: 'stall', cx: placed, cy: MARKER_Y, r: MARKER_RADIUS});
        add(marker, 'text', {x: placed, y: MARKER_Y + 3.5}, `${at + 1}`);
    });
}

/** @type {(list: Element) => void} */
function drawLegend(list) {
    const entries = [...bands, {label: 'fixed', colour: '#39424e', bytes: data.fixed}];
    if (data.isPlan)
        entries.push({label: 'without the plan', colour: '#e9ebef', bytes: data.peak});
    if (data.markers.length)
        entries.push({label: 'stalls, numbered as in their table', colour: '#d43d2a', bytes: 0});
    if (data.tracks['in-place'].length)
        entries.push({label: 'steps that work in place', colour: '#1f9e89', bytes: 0});
    for (const {label, colour, bytes} of entries) {
        const item = add(list, 'li');
        add(item, 'i', {style: `background: ${colour}`});
        add(item, 'b', {title: 'the most at once'}, bytes ? sizeText(bytes) : '');
        add(item, 'span', {}, label);
    }
}

/** Predicted time over the baseline against the limit. @type {(svg: Element) => void} */
function drawCurve(svg) {
    const top = 12, base = 232, baseline = Math.max(data.baseline, 1);
    const widest = Math.max(data.peak, ...data.curve.map(point => point[0]), 1);
    const slowest = Math.max(1.05, ...data.curve.map(point => point[1] / baseline));
    const x = (/** @type {number} */ bytes) => LEFT + bytes / widest * WIDTH;
    const y = (/** @type {number} */ ratio) => base - (ratio - 1) / (slowest - 1) * (base - top);
    svg.setAttribute('viewBox', `0 0 ${RIGHT + 36} ${base + 28}`);
    for (const bytes of sizeTicks(widest)) {
        add(svg, 'path', {class: 'grid', d: `M${x(bytes)} ${top}V${base}`});
        addLabel(svg, x(bytes), base + 16, 'middle', sizeText(bytes));
    }
    for (const extra of decimalTicks(0, slowest - 1)[0]) {
        add(svg, 'path', {class: 'grid', d: `M${LEFT} ${y(1 + extra)}H${RIGHT}`});
        addLabel(svg, LEFT - 8, y(1 + extra), 'end', `${+(1 + extra).toFixed(3)}x`);
    }
    for (const [kind, field] of [['bound', 2], ['curve', 1]]) {
        const points = data.curve.filter(point => point[field] > 0)
                           .map(point => `${x(point[0])},${y(point[field] / baseline)}`);
        add(svg, 'polyline', {class: kind, points: points.join(' ')});
    }
    for (const [limit, ns] of data.curve) {
        const point =
            add(svg, 'circle', {class: 'point', cx: x(limit), cy: y(ns / baseline), r: 4});
        add(point, 'title', {}, `${sizeText(limit)}: ${(ns / baseline).toFixed(3)}x`);
    }
}
