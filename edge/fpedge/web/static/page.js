const byId = (id) => document.getElementById(id);
const rest = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const ask = (address) => fetch(address, { signal: AbortSignal.timeout(3000), redirect: "error" });

async function followDoor() {
  for (;;) {
    const state = await ask("/state")
      .then((reply) => reply.json())
      .catch(() => ({ mood: "bad", title: "Out of order", hint: "Use your key." }));
    document.body.dataset.mood = state.mood;
    for (const id of ["title", "hint"]) {
      if (byId(id).textContent !== state[id]) byId(id).textContent = state[id];
    }
    await rest(200);
  }
}

async function followEnrolment() {
  let shown;
  while (!byId("ended")) {
    await rest(300);
    // The enrolment ends when this stops asking, as it must once nobody is looking.
    if (document.hidden) continue;
    // The server has escaped every name in it.
    const part = await ask("?part").then((reply) => (reply.ok ? reply.text() : shown), () => shown);
    if (part !== shown) byId("progress").innerHTML = shown = part;
  }
}

if (byId("display")) followDoor();
if (byId("progress")) followEnrolment();
byId("back")?.addEventListener("click", () => history.back());
for (const form of document.querySelectorAll("[data-confirm]")) {
  form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());
}
