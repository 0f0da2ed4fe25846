const STORED_KEY = "display key";
const POLL_MS = 200;
const PAIRING_MS = 5000;
const NOTE_MS = 6000;
// Words stay whole down to half of their size. Then they may break, and shrink further.
const FITS = [{ breaksWords: false, smallest: 0.5 }, { breaksWords: true, smallest: 0.25 }];

const byId = (id) => document.getElementById(id);
const rest = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const texts = document.body.dataset; // already in the door's language
const keypad = byId("keypad");
const bell = byId("bell");

let shown = "";
let passingNote = { text: "", until: 0 };
let isPaired = null; // until the service has said

function ask(path, body, milliseconds = 3000) {
  return fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { "X-Display-Key": localStorage.getItem(STORED_KEY) ?? "" },
    signal: AbortSignal.timeout(milliseconds),
    redirect: "error",
  });
}

function say(text) {
  passingNote = { text, until: performance.now() + NOTE_MS };
}

function write(element, text) {
  // A screen reader would read unchanged words again.
  if (element.textContent !== text) element.textContent = text;
}

function fit() {
  const message = byId("message");
  const overflows = () =>
    message.scrollHeight > message.clientHeight || message.scrollWidth > message.clientWidth;
  for (const { breaksWords, smallest } of FITS) {
    message.classList.toggle("breaks-words", breaksWords);
    for (let scale = 1; scale >= smallest - 0.01; scale -= 0.05) {
      message.style.setProperty("--scale", scale);
      if (!overflows()) return;
    }
  }
}

function draw({ mood, title, hint, note, symbol, typed = null, covered = null, label, offers_keys }) {
  if (performance.now() < passingNote.until) note = passingNote.text;
  else if (keypad && isPaired === false && offers_keys) note ||= texts.not_paired;
  const drawing = JSON.stringify([mood, title, hint, note, symbol, typed, covered, offers_keys, isPaired]);
  if (drawing === shown) return;
  shown = drawing;

  document.body.dataset.mood = mood;
  write(byId("title"), title);
  write(byId("hint"), hint);
  write(byId("note"), note ?? "");
  byId("mark").dataset.symbol = symbol;
  for (const path of document.querySelectorAll("#mark path")) {
    path.classList.toggle("shown", path.classList.contains(symbol));
  }
  byId("dots").hidden = typed === null;
  byId("dots").ariaLabel = label;
  write(byId("dots"), "●".repeat(typed));
  byId("coverage").hidden = covered === null;
  byId("coverage").firstChild.value = covered ?? 0;
  write(byId("coverage").lastChild, label ?? "");
  if (keypad) keypad.hidden = !(isPaired && offers_keys);
  if (bell) bell.hidden = !offers_keys;
  fit();
}

async function refresh() {
  try {
    const state = await (await ask("/state")).json();
    if (state.layout && state.layout !== texts.layout) location.reload();
    if (!state.title) throw new Error("no state");
    draw(state);
  } catch {
    // A service that starts again knows nothing of this run, and would refuse its next key.
    if (run.taken === run.pressed) run = newRun();
    draw({ mood: "bad", title: texts.out_of_order, hint: texts.use_key, symbol: "fault" });
  }
}

async function pairByLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("pair");
  if (!code) return;
  history.replaceState(null, "", "/");
  const reply = await ask("/display/pair", { code }, 15000).catch(() => null);
  if (reply?.ok) {
    localStorage.setItem(STORED_KEY, (await reply.json()).key);
    say(texts.paired);
  }
  await checkPairing();
  // A kiosk may start at its old link for ever.
  if (!isPaired) say(texts.link_refused);
}

async function checkPairing() {
  const reply = await ask("/display/paired").catch(() => null);
  if (reply?.ok || reply?.status === 403) isPaired = reply.ok;
}

async function followPairing() {
  for (;;) {
    // It is asked again, since another window of this browser may have opened the link.
    await checkPairing();
    await rest(PAIRING_MS);
  }
}

// Keys go one at a time, each with its number. If one is lost, the rest of its run are dropped.
const newRun = () => ({ id: crypto.randomUUID(), pressed: 0, taken: 0 });
let run = newRun();
let sending = Promise.resolve();

function press(key) {
  const own = run;
  const sent = { key, run: own.id, number: ++own.pressed };
  sending = sending.then(async () => {
    if (own !== run) return;
    const reply = await ask("/display/key", sent, 15000).catch(() => null);
    if (reply?.ok) {
      own.taken = sent.number;
      return;
    }
    run = newRun();
    if (reply?.status === 403) {
      isPaired = false;
    } else if (sent.number > 1 || key !== "*") {
      say(texts.key_lost);
      press("*");
    }
  });
}

keypad?.addEventListener("click", ({ target }) => {
  if (!target.value) return;
  passingNote.until = 0;
  press(target.value);
});
bell?.addEventListener("click", () => ask("/display/bell", {}).catch(() => null));
addEventListener("contextmenu", (event) => event.preventDefault());
addEventListener("resize", fit);
addEventListener("hashchange", pairByLink);
pairByLink().then(keypad && followPairing);
for (;;) {
  await refresh();
  await rest(POLL_MS);
}
