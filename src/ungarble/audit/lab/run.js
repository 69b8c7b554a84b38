// An undeclared frame inherits its parent's encoding, so only declared cases can run here.
const listed = await (await fetch("/cases.json")).json();
const skipped = new URLSearchParams(location.search).getAll("skip");
const cases = listed.filter(
  (each) => each.browser_encoding && each.readable && !skipped.includes(each.name.split("/")[0]),
);
const output = document.querySelector("output");
const waiting = cases.values();
const FRAMES = 4;
window.seen = {};
let done = 0;
let differing = 0;

function complain(each, used) {
  const link = Object.assign(document.createElement("a"), { href: each.url, textContent: each.name });
  const item = document.querySelector("ul").appendChild(document.createElement("li"));
  item.append(link, `: ${used}, where Chromium takes ${each.browser_encoding}`);
  differing += 1;
}

async function work() {
  const frame = Object.assign(document.createElement("iframe"), { hidden: true });
  document.body.append(frame);
  for (const each of waiting) {
    await new Promise((loaded) => {
      frame.onload = loaded;
      frame.contentWindow.location.replace(new URL(each.url).pathname);
    });
    const page = frame.contentDocument;
    const text = page.getElementById("text")?.textContent.trim();
    window.seen[each.name] = { encoding: page.characterSet, title: page.title, text };
    if (page.characterSet !== each.browser_encoding) complain(each, page.characterSet);
    output.value = `${(done += 1)} of ${cases.length}`;
  }
}

await Promise.all(Array.from({ length: FRAMES }, work));
output.value = `Finished: ${done - differing} of ${done} declared pages are read as Chromium reads them.`;
