// Zooming, and the description of what is under the pointer.

const SHORTEST_VIEW_NS = 20;
const SHORTEST_DRAG = 4;

const chart = document.getElementById('chart'), tip = document.getElementById('tip');
const fitLimit = /** @type {?HTMLInputElement} */ (document.getElementById('fit'));

/** @type {{scale: Scale, columns: Column[], overlay: Element}} */
let shown;
/** Where a drag began. @type {?number} */
let dragStart = null;

/**
 * Shows LENGTH ns from FROM, or the nearest that the run has.
 * @type {(from: number, length: number) => void}
 */
function show(from, length) {
    const whole = Math.max(data.ns, SHORTEST_VIEW_NS);
    length = Math.min(Math.max(length, SHORTEST_VIEW_NS), whole);
    from = Math.min(Math.max(from, 0), whole - length);
    // A limit far above the peak would flatten the picture.
    const level = Math.min(data.level, 4 * data.peak);
    const top = Math.max(fitLimit?.checked ? level : Math.max(data.peak, level), 1);
    const scale = {from, to: from + length, top};
    const columns = memoryColumns(scale, WIDTH, bands.length, buffer => bandOf[buffer]);
    chart.replaceChildren();
    drawAxes(chart, scale);
    drawMemory(chart, scale, columns);
    drawTracks(chart, scale);
    drawMarkers(chart, scale);
    shown = {scale, columns, overlay: add(chart, 'g', {'pointer-events': 'none'})};
    tip.hidden = true;
}

const viewLength = () => shown.scale.to - shown.scale.from;

/** @type {(x: number) => number} */
const timeAt = x => shown.scale.from + (x - LEFT) / WIDTH * viewLength();

/** @type {(factor: number, x?: number) => void} */
function zoom(factor, x = LEFT + WIDTH / 2) {
    show(timeAt(x) - (timeAt(x) - shown.scale.from) * factor, viewLength() * factor);
}

/** @type {(share: number) => void} */
function pan(share) {
    show(shown.scale.from + share * viewLength(), viewLength());
}

/** @type {(event: MouseEvent) => DOMPoint} */
function placeOf(event) {
    const place =
        new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
    place.x = Math.min(Math.max(place.x, LEFT), RIGHT - 0.01);
    return place;
}

/** @type {(heading: string, detail?: string) => void} */
function say(heading, detail = '') {
    const entry = add(tip, 'div');
    add(entry, 'b', {}, heading);
    entry.append(detail);
}

/** @type {(lead: string, index: number, tail?: string) => void} */
function sayBuffer(lead, index, tail = '') {
    const [id, bytes, site, user] = data.buffers[index];
    say(`${lead}buffer ${id}, ${sizeText(bytes)}${tail}`,
        `${site < 0 ? '' : `from ${data.texts[site]}, `}first used by ${data.texts[user]}`);
}

/** @type {(span: Span) => string} */
const othersIn = span => (span[6] > 1 ? `, the longest of ${span[6]} here` : '');

/** @type {(column: Column, y: number) => void} */
function describeMemory(column, y) {
    const height = (MEMORY_BASE - y) / MEMORY_HEIGHT * shown.scale.top - data.fixed;
    const [buffer, bytes] = height < 0 ? [] : bufferAt(column, height) ?? [];
    if (height < 0)
        say(`fixed memory, ${sizeText(data.fixed)}`);
    if (buffer === undefined)
        return;
    const whole = bytes === data.buffers[buffer][1];
    sayBuffer('', buffer, whole ? '' : `, ${sizeText(bytes)} of it on the device`);
    const around =
        memoryColumns(shown.scale, WIDTH, 3, at => 1 + Math.sign(stackOrder(at, buffer)));
    add(shown.overlay, 'path', {class: 'pointed', d: groupPath(shown.scale, around, 1)});
}

/** @type {(from: number, to: number) => void} */
function describeStep(from, to) {
    const stall = spanIn(data.tracks.stall, from, to), step = spanIn(data.tracks.compute, from, to);
    const inPlace = spanIn(data.tracks['in-place'], from, to);
    if (step) {
        const note = inPlace?.[3] === step[3] ? `, ${sizeText(inPlace[5])} in place` : '';
        say(`step ${step[3]}, ${timeText(step[2])}${note}${othersIn(step)}`, data.texts[step[4]]);
    }
    if (stall) {
        say(`a stall of ${timeText(stall[2])}${othersIn(stall)}, before`, data.texts[stall[4]]);
        if (stall[3] >= 0)
            sayBuffer('it waits for ', stall[3]);
    }
}

/** @type {(event: PointerEvent) => void} */
function describe(event) {
    const {x, y} = placeOf(event), at = Math.floor(x - LEFT), column = shown.columns[at];
    const from = timeAt(LEFT + at), to = timeAt(LEFT + at + 1);
    const track = TRACKS[Math.floor((y - TRACKS_TOP) / TRACK_PITCH)]?.[0];
    const copy = track?.startsWith('to-') && spanIn(data.tracks[track], from, to);
    tip.replaceChildren();
    add(shown.overlay, 'path', {class: 'cursor', d: `M${x} ${MEMORY_TOP}V${TRACKS_BASE}`});
    if (y >= MEMORY_TOP && y <= MEMORY_BASE)
        describeMemory(column, y);
    if (copy && copy[3] >= 0)
        sayBuffer(`${track === 'to-host' ? 'offload' : 'prefetch'} of ${sizeText(copy[5])} of `,
                  copy[3]);
    describeStep(from, to);
    add(tip, 'div', {},
        `at ${timeText(from, to - from)}: ${sizeText(data.fixed + column.total)} on the device`);
    tip.hidden = false;
    const beside = event.clientX + 16, fits = beside + tip.offsetWidth < innerWidth - 16;
    tip.style.left = `${fits ? beside : Math.max(event.clientX - 16 - tip.offsetWidth, 0)}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight)}px`;
}

/** @type {(event: PointerEvent) => void} */
function release(event) {
    const [left, right] = [dragStart, placeOf(event).x].sort((a, b) => a - b);
    const marker = data.markers[event.target.closest?.('.marker')?.dataset.row];
    dragStart = null;
    if (right - left >= SHORTEST_DRAG)
        show(timeAt(left), timeAt(right) - timeAt(left));
    else if (marker)
        show(marker[0] - 2 * marker[1], 5 * marker[1]);
}

function listen() {
    const actions = {
        '+': () => zoom(0.5),
        '-': () => zoom(2),
        ArrowLeft: () => pan(-0.25),
        ArrowRight: () => pan(0.25),
        Home: () => show(0, Infinity),
    };
    for (const button of document.querySelectorAll('button'))
        button.addEventListener('click', actions[button.value]);
    chart.addEventListener('keydown', event => actions[event.key]?.());
    chart.addEventListener('dblclick', actions.Home);
    fitLimit?.addEventListener('change', () => pan(0));
    chart.addEventListener('wheel', event => {
        event.preventDefault();
        if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
            pan(event.deltaX / WIDTH);
        else
            zoom(2 ** (event.deltaY / 300), placeOf(event).x);
    }, {passive: false});
    chart.addEventListener('pointerdown', event => (dragStart = placeOf(event).x));
    addEventListener('pointerup', event => dragStart === null || release(event));
    chart.addEventListener('pointerleave', () => {
        shown.overlay.replaceChildren();
        tip.hidden = true;
    });
    chart.addEventListener('pointermove', event => {
        shown.overlay.replaceChildren();
        if (dragStart === null)
            return describe(event);
        add(shown.overlay, 'path', {
            class: 'selection',
            d: `M${dragStart} ${MEMORY_TOP}H${placeOf(event).x}V${TRACKS_BASE}H${dragStart}Z`,
        });
    });
}

chart.setAttribute('viewBox', `0 0 ${RIGHT + 36} ${TRACKS_BASE + 22}`);
show(0, Infinity);
drawLegend(document.getElementById('legend'));
if (data.curve.length)
    drawCurve(document.getElementById('curve'));
listen();
