// A schedule's grid. The form's periods hold the hours; the grid shows them, and rewrites them.

const DAY = 1440;
const WEEK = 7 * DAY;
const HOLIDAYS = 7; // the last column. Its hours may run into the next day, so it has two.
const grid = document.getElementById("week");
const periods = document.getElementById("periods");
const cells = [...grid.tBodies[0].rows].map((row) => [...row.querySelectorAll("td")]);

const minuteOf = (time) => Number(time.slice(0, 2)) * 60 + Number(time.slice(3, 5));
const clock = (minute) => new Date(minute * 60_000).toISOString().slice(11, 16);
const placeOf = (cell) => ({ day: cell.cellIndex - 1, hour: cell.parentElement.sectionRowIndex });
const fieldsOf = (period) => ({
  days: [...period.querySelectorAll("[type=checkbox]")],
  times: [...period.querySelectorAll("[type=time]")],
});

/** For each minute of the week, and then of a holiday and the day after it, 1 if it is open. */
function readMinutes() {
  const minutes = new Uint8Array(WEEK + 2 * DAY);
  for (const { days, times } of [...periods.children].map(fieldsOf)) {
    if (times.some((time) => !time.value)) continue;
    const [start, end] = times.map((time) => minuteOf(time.value));
    const length = end || start ? (end - start + DAY) % DAY : DAY;
    days.forEach((box, day) => {
      for (let at = day * DAY + start, left = length; box.checked && left; at++, left--) {
        minutes[day === HOLIDAYS ? at : at % WEEK] = 1;
      }
    });
  }
  return minutes;
}

function spansOf(minutes, day) {
  const own = minutes.subarray(day * DAY, (day + 1) * DAY).join("");
  return [...own.matchAll(/1+/g)].map((run) => [run.index, run.index + run[0].length]);
}

function writePeriods(minutes) {
  const spans = Array.from({ length: HOLIDAYS + 2 }, (_, day) => spansOf(minutes, day));
  const daysBySpan = new Map();
  for (let day = 0; day <= HOLIDAYS; day++) {
    const last = spans[day].at(-1);
    const next = spans[day === HOLIDAYS ? day + 1 : (day + 1) % 7];
    if (last?.[1] === DAY && next[0]?.[0] === 0 && next[0][1] < last[0]) last[1] = next.shift()[1];
  }
  spans.slice(0, HOLIDAYS + 1).forEach((own, day) => {
    for (const span of own) {
      const key = span.map(clock).join();
      daysBySpan.set(key, [...(daysBySpan.get(key) ?? []), day]);
    }
  });
  periods.replaceChildren();
  for (const [key, days] of daysBySpan) addPeriod(days, key.split(","));
}

function addPeriod(chosen = [], span = ["", ""]) {
  const period = document.getElementById("new-period").content.firstElementChild.cloneNode(true);
  const { days, times } = fieldsOf(period);
  period.querySelector("[name=period]").value = periods.children.length;
  for (const field of [...days, ...times]) field.name += periods.children.length;
  days.forEach((box, day) => (box.checked = chosen.includes(day)));
  times.forEach((time, which) => (time.value = span[which]));
  return periods.appendChild(period);
}

function draw(minutes) {
  cells.forEach((row, hour) => row.forEach((cell, day) => {
    const first = day * DAY + hour * 60;
    const open = minutes.subarray(first, first + 60).reduce((sum, one) => sum + one);
    cell.ariaSelected = open > 0;
    cell.classList.toggle("partly", open > 0 && open < 60);
  }));
}

/** The minutes, with the rectangle between two cells all opened, or all shut. */
function painted(from, to) {
  const [minutes, a, b] = [readMinutes(), placeOf(from), placeOf(to)];
  const first = a.day * DAY + a.hour * 60;
  const open = minutes.subarray(first, first + 60).includes(1) ? 0 : 1;
  const [start, end] = [Math.min(a.hour, b.hour) * 60, (Math.max(a.hour, b.hour) + 1) * 60];
  for (let day = Math.min(a.day, b.day); day <= Math.max(a.day, b.day); day++) {
    minutes.fill(open, day * DAY + start, day * DAY + end);
  }
  return minutes;
}

function paint(from, to) {
  writePeriods(painted(from, to));
  draw(readMinutes());
}

function focusOn(cell) {
  grid.querySelector("[tabindex='0']").tabIndex = -1;
  cell.tabIndex = 0;
  cell.focus();
}

let drag = null;
grid.addEventListener("pointerdown", ({ target, button }) => {
  if (target.matches("td") && !button) drag = { from: target, to: target };
});
document.addEventListener("pointermove", ({ clientX, clientY }) => {
  const cell = drag && document.elementFromPoint(clientX, clientY)?.closest("#week td");
  if (cell) draw(painted(drag.from, (drag.to = cell)));
});
document.addEventListener("pointerup", () => {
  if (drag) paint(drag.from, drag.to);
  drag = null;
});
// The finger is scrolling the page.
document.addEventListener("pointercancel", () => {
  drag = null;
  draw(readMinutes());
});

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
grid.addEventListener("keydown", (event) => {
  const { day, hour } = placeOf(event.target);
  if (event.key in STEPS) {
    const [down, across] = STEPS[event.key];
    focusOn(cells[hour + down]?.[day + across] ?? event.target);
  } else if (event.key === " " || event.key === "Enter") {
    paint(event.target, event.target);
  } else {
    return;
  }
  event.preventDefault();
});

periods.addEventListener("input", () => draw(readMinutes()));
document.getElementById("add-period").addEventListener("click", () => {
  addPeriod().querySelector("[type=checkbox]").focus();
});
draw(readMinutes());
