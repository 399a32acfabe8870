// Appended to a page by page.sh: uses it as a person would, and leaves what it saw at its end.
const seen = [];

function fire(type, x, y, more = {}, target = chart) {
    const {x: clientX, y: clientY} = new DOMPoint(x, y).matrixTransform(chart.getScreenCTM());
    const kind = type === 'wheel' ? WheelEvent : PointerEvent;
    target.dispatchEvent(new kind(type, {clientX, clientY, bubbles: true, ...more}));
}

function point(name, ms, y) {
    fire('pointermove', xAt(shown.scale, ms * 1e6), y);
    seen.push(`${name}: ${tip.innerText.replace(/\n+/g, '; ')}`);
}

function noteView(name) {
    seen.push(
        `${name}: ${Math.round(shown.scale.from / 1e5)} to ${Math.round(shown.scale.to / 1e5)}`);
}

const boxes = [...chart.querySelectorAll('.marker circle')].map(at => at.getBoundingClientRect());
boxes.sort((a, b) => a.left - b.left);
seen.push(`markers: ${boxes.length}, overlapping: ${
    boxes.filter((box, at) => at && box.left < boxes[at - 1].right).length}`);
seen.push(
    `colours: ${new Set([...chart.querySelectorAll('.band')].map(at => at.getAttribute('fill'))).size}`);

point('low', 1.5, yAt(shown.scale, 1 << 20));
point('high', 1.5, yAt(shown.scale, 7 << 20));
point('copy', 4.5, TRACKS_TOP + TRACK_PITCH + 5);
fire('pointerdown', xAt(shown.scale, 2e6), 100);
fire('pointerup', xAt(shown.scale, 4e6), 100);
noteView('dragged');
point('zoomed', 3.5, yAt(shown.scale, 7 << 20));
fire('wheel', LEFT, 100, {deltaY: -300});
noteView('scrolled');
document.querySelector('button[value=ArrowLeft]').click();
noteView('panned');
document.querySelector('button[value=Home]').click();
noteView('whole');
document.body.append(
    Object.assign(document.createElement('pre'), {textContent: `\n${seen.join('\n')}\n`}));
