// Sends forms without losing what was typed, and keeps live pages up to date.

const UNREACHABLE = "The door did not answer, so this may not have been done. Check, and try again.";
const find = (selector, within = document) => within.querySelector(selector);
const rest = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
// The server has escaped every name in it.
const pageOf = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");

function focusOnNews() {
  find("[data-said]")?.focus({ preventScroll: true });
}

async function showPage(reply) {
  const page = await pageOf(reply);
  document.title = page.title;
  find("main").replaceWith(find("main", page));
  scrollTo(0, 0);
  find("h1").focus();
  focusOnNews();
}

function showProblem(form, button, words) {
  const note = Object.assign(document.createElement("p"), { textContent: words, tabIndex: -1 });
  note.className = "notice bad problem";
  note.role = "alert";
  const last = button ?? form.lastElementChild;
  (last.closest("form .row") ?? last).before(note);
  note.focus();
}

async function save(reply, name) {
  const href = URL.createObjectURL(await reply.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

async function send(form, button) {
  const data = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? data : new URLSearchParams(data);
  const headers = { "X-Script": "1" };
  const reply = await fetch(form.getAttribute("action"), { method: "POST", body, headers });
  const file = reply.headers.get("Content-Disposition")?.match(/filename=(.+)/);
  const type = reply.headers.get("Content-Type") ?? "";
  if (reply.status === 204) {
    location.assign(reply.headers.get("Location"));
    await rest(3000); // a second tap meanwhile must not send it again
  } else if (file) {
    await save(reply, file[1]);
    await showPage(await fetch(form.dataset.then));
  } else if (type.includes("json")) {
    showProblem(form, button, (await reply.json()).problem);
  } else if (type.includes("html")) {
    await showPage(reply);
  } else {
    showProblem(form, button, reply.status === 413 ? "That file is too large." : UNREACHABLE);
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  find(".problem", form)?.remove();
  await send(form, event.submitter).catch(() => showProblem(form, event.submitter, UNREACHABLE));
  form.ariaBusy = null;
});

document.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-back]")) history.back();
  if (target.matches("[data-copy]")) {
    await navigator.clipboard.writeText(document.getElementById(target.dataset.copy).textContent);
    target.textContent = "Copied";
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.name === "all") {
    for (const box of target.form.querySelectorAll("[name=who]")) box.checked = target.checked;
  } else if (target.name === "who") {
    find("[name=all]").checked = false;
  } else if (target.name === "doors") {
    find("[name=where][value=some]").checked = true;
  } else if (target.name === "where" && target.value === "every") {
    for (const box of target.form.querySelectorAll("[name=doors]")) box.checked = false;
  }
});

const shown = new WeakMap();

function update(part, html) {
  if (html === (shown.get(part) ?? part.innerHTML)) return;
  const focused = part.contains(document.activeElement) && document.activeElement;
  shown.set(part, html);
  part.innerHTML = html;
  if (focused) [...part.querySelectorAll("a, button")].find((one) => one.isEqualNode(focused))?.focus();
}

async function refresh(main) {
  const how = { headers: { "X-Poll": "1" }, redirect: "manual", signal: AbortSignal.timeout(4000) };
  const reply = await fetch(location.href, how);
  if (reply.type === "opaqueredirect") {
    delete main.dataset.poll;
    return location.reload();
  }
  if (!reply.ok) throw new Error(reply.statusText);
  const page = await pageOf(reply);
  for (const part of main.querySelectorAll("[data-live]")) {
    update(part, page.getElementById(part.id).innerHTML);
  }
  main.dataset.poll = find("main", page).dataset.poll ?? "";
}

async function stayLive(main) {
  while (main.isConnected && main.dataset.poll) {
    await rest(main.dataset.poll);
    // An enrolment ends when this stops asking, as it must once nobody is looking.
    if (document.hidden) continue;
    find("#unreachable", main).hidden = await refresh(main).then(() => true, () => false);
  }
}

focusOnNews();
stayLive(find("main"));
if (find("[data-stay-awake]")) navigator.wakeLock?.request().catch(() => {});
