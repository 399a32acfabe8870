// The page's data, and what is on the device or an engine at a given time. page_data.c writes it.
'use strict';

/**
 * @typedef {[start: number, length: number, busy: number, subject: number, name: number,
 *            bytes: number, count: number]} Span
 * @typedef {[ns: number, buffer: number, bytes: number]} Change
 * @typedef {[id: string, bytes: number, site: number, firstUser: number]} Buffer
 * @typedef {[limit: number, ns: number, boundNs: number]} CurvePoint
 * @typedef {{from: number, to: number}} View
 * @typedef {{sums: Float64Array, total: number, changes: number}} Column
 * @typedef {{label: string, colour: string, bytes: number}} Band
 */

/**
 * Names and sites are indices into `texts`, and buffers keys of `buffers`; -1 is none.
 * @type {{ns: number, baseline: number, fixed: number, peak: number, level: number,
 *         isPlan: boolean, store: string, texts: string[], buffers: Object<number, Buffer>,
 *         changes: Change[], tracks: Object<string, Span[]>, markers: [number, number][],
 *         curve: CurvePoint[]}}
 */
const data = JSON.parse(document.getElementById('data').textContent);

const COLOURS = ['#4e79a7', '#f28e2b', '#59a14f', '#b07aa1', '#76b7b2', '#edc948', '#ff9da7',
                 '#9c755f', '#a0cbe8', '#8cd17d', '#d37295', '#b6992d', '#ffbe7d', '#499894',
                 '#d4a6c8'];
const OTHERS_COLOUR = '#b3b9c2';

/** @type {(bytes: number) => string} */
function sizeText(bytes) {
    const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
    const unit = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'][power];
    return `${(bytes / 1024 ** power).toFixed(power ? 2 : 0)} ${unit}`;
}

/**
 * With the digits that tell apart times STEP apart.
 * @type {(ns: number, step?: number) => string}
 */
function timeText(ns, step = ns / 100) {
    const power = Math.min(Math.floor(Math.log10(Math.max(ns, 1)) / 3), 3);
    const digits = Math.ceil(3 * power - Math.log10(Math.max(step, 1)) - 1e-9);
    return `${(ns / 1000 ** power).toFixed(Math.max(digits, 0))} ${['ns', 'us', 'ms', 's'][power]}`;
}

/**
 * Gives a band of the chart to each of the sites that hold most, or, where no site was recorded,
 * to the buffers that one kernel uses first. The rest share the last band.
 * @type {() => {bands: Band[], bandOf: Object<number, number>}}
 */
function chooseBands() {
    /** @type {(buffer: Buffer) => string} */
    const labelOf = ([, , site, user]) => data.texts[site] ?? `first used by ${data.texts[user]}`;
    const held = new Map(), most = new Map();
    for (const [, buffer, bytes] of data.changes) {
        const label = labelOf(data.buffers[buffer]);
        held.set(label, (held.get(label) ?? 0) + bytes);
        most.set(label, Math.max(most.get(label) ?? 0, held.get(label)));
    }
    const ranked = [...most].sort((a, b) => b[1] - a[1]);
    const bands = ranked.slice(0, COLOURS.length)
                      .map(([label, bytes], at) => ({label, bytes, colour: COLOURS[at]}));
    const places = new Map(bands.map((band, at) => [band.label, at]));
    const others = ranked.length - bands.length;
    if (others)
        bands.push({label: `${others} more`, bytes: 0, colour: OTHERS_COLOUR});
    const bandOf = {};
    for (const [index, buffer] of Object.entries(data.buffers))
        bandOf[index] = places.get(labelOf(buffer)) ?? COLOURS.length;
    return {bands, bandOf};
}

const {bands, bandOf} = chooseBands();

/**
 * Cuts VIEW into COUNT columns. Each has the bytes in each of GROUPS groups of buffers at its
 * fullest moment, and how many changes lead up to that moment.
 * @type {(view: View, count: number, groups: number, groupOf: (buffer: number) => number) =>
 *        Column[]}
 */
function memoryColumns(view, count, groups, groupOf) {
    const sums = new Float64Array(groups), changes = data.changes, columns = [];
    let next = 0, total = 0;
    const apply = () => {
        const ns = changes[next][0];
        for (; next < changes.length && changes[next][0] === ns; next++) {
            sums[groupOf(changes[next][1])] += changes[next][2];
            total += changes[next][2];
        }
    };
    for (let column = 0; column < count; column++) {
        const width = (view.to - view.from) / count, start = view.from + column * width;
        while (next < changes.length && changes[next][0] <= start)
            apply();
        let fullest = {sums: sums.slice(), total, changes: next};
        while (next < changes.length && changes[next][0] < start + width) {
            apply();
            if (total > fullest.total)
                fullest = {sums: sums.slice(), total, changes: next};
        }
        columns.push(fullest);
    }
    return columns;
}

/**
 * Buffers are stacked by band, and within one as listed.
 * @type {(a: number, b: number) => number}
 */
function stackOrder(a, b) {
    return bandOf[a] - bandOf[b] || a - b;
}

/**
 * The buffer at HEIGHT bytes above the fixed memory in COLUMN, and how much of it is there.
 * @type {(column: Column, height: number) => ([number, number] | undefined)}
 */
function bufferAt(column, height) {
    const held = new Map();
    for (const [, buffer, bytes] of data.changes.slice(0, column.changes))
        held.set(buffer, (held.get(buffer) ?? 0) + bytes);
    const stack = [...held].filter(([, bytes]) => bytes).sort((a, b) => stackOrder(a[0], b[0]));
    return stack.find(([, bytes]) => (height -= bytes) < 0);
}

/**
 * For each of COUNT columns of VIEW, COMBINE applied to each span in it and the share of the
 * column that the span covers.
 * @type {(spans: Span[], view: View, count: number,
 *         combine: (sofar: number, span: Span, share: number) => number) => number[]}
 */
function spanColumns(spans, view, count, combine) {
    const values = new Array(count).fill(0), scale = count / (view.to - view.from);
    for (const span of spans) {
        const left = Math.max((span[0] - view.from) * scale, 0);
        const right = Math.min((span[0] + span[1] - view.from) * scale, count);
        for (let at = Math.floor(left); at < right; at++)
            values[at] = combine(values[at], span, Math.min(right, at + 1) - Math.max(left, at));
    }
    return values;
}

/**
 * The span that covers most of the time from FROM to TO.
 * @type {(spans: Span[], from: number, to: number) => (Span | undefined)}
 */
function spanIn(spans, from, to) {
    let best, most = 0;
    for (const span of spans) {
        const covered = Math.min(span[0] + span[1], to) - Math.max(span[0], from);
        if (covered > most)
            [best, most] = [span, covered];
    }
    return best;
}
