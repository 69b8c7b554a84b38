// An undeclared frame inherits its parent's encoding, so only declared cases can run here.
const FRAMES = 4;
const PATIENCE = 30_000; // milliseconds for one page
const output = document.querySelector("output");
const skipped = new URLSearchParams(location.search).getAll("skip");
const counts = { done: 0, other: 0, garbled: 0 };
let isStopped = false;
window.seen = {};

function list(name, each, remark) {
  const link = Object.assign(document.createElement("a"), { href: each.url, textContent: each.name });
  document.getElementById(name).appendChild(document.createElement("li")).append(link, `: ${remark}`);
  counts[name] += 1;
  document.getElementById(`${name}-count`).textContent = counts[name];
}

// A frame also "loads" the browser's own error page, which this script may not read.
async function load(frame, url) {
  let timer;
  await new Promise((loaded, failed) => {
    timer = setTimeout(failed, PATIENCE);
    frame.onload = loaded;
    frame.contentWindow.location.replace(new URL(url).pathname);
  }).finally(() => clearTimeout(timer));
  if (!frame.contentDocument?.getElementById("used")) throw new Error(`no page at ${url}`);
  return frame.contentDocument;
}

async function work(waiting, total) {
  const frame = Object.assign(document.createElement("iframe"), { hidden: true });
  document.body.append(frame);
  for (const each of waiting) {
    const page = await load(frame, each.url);
    if (isStopped) return;
    const [used, text] = [page.characterSet, page.getElementById("text")?.textContent.trim()];
    window.seen[each.name] = { encoding: used, title: page.title, text };
    if (used !== each.browser_encoding) list("other", each, `${used}, not ${each.browser_encoding}`);
    if (text !== each.text) list("garbled", each, `${each.label} read as ${used}`);
    else if (each.damaged) list("garbled", each, "its last line is garbled in any browser");
    output.value = `Loaded ${(counts.done += 1)} of ${total}`;
  }
}

try {
  const listed = await (await fetch("/cases.json")).json();
  const cases = listed.filter(
    (each) => each.browser_encoding && each.readable && !skipped.includes(each.name.split("/")[0]),
  );
  const waiting = cases.values();
  await Promise.all(Array.from({ length: FRAMES }, () => work(waiting, cases.length)));
  const { done, other, garbled } = counts;
  output.value =
    `Finished. This browser shows ${done - garbled} of ${done} declared pages right, and ` +
    `${garbled} garbled. It picks the same encoding as Chromium on ${done - other} of ${done}.`;
} catch {
  isStopped = true;
  output.value =
    `Stopped after ${counts.done} pages: the lab's server does not answer. ` +
    "Start ungarble lab again, and reload this page.";
}
