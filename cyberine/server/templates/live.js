// Each event asks the server to draw the progress again, so no outside text is handled here.
const address = document.currentScript.dataset.events;
let stream, timer;

async function redraw() {
  timer = null;
  const reply = await fetch(location.href);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const progress = page.getElementById("progress");
  if (progress) document.getElementById("progress").replaceWith(progress);
}

// A browser has six connections for a host, so a hidden tab gives its own back.
function follow() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(address);
  for (const name of ["progress", "status"]) {
    stream.addEventListener(name, () => (timer ??= setTimeout(redraw, 200)));
  }
  stream.addEventListener("end", () => {
    stream.close();
    location.reload();
  });
}

document.addEventListener("visibilitychange", follow);
follow();
