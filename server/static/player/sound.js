// Gets one source to sound in an audio element: directly, or through hls.js.

const PATIENCE_MILLISECONDS = 15000;
const HLS_TYPE = "application/vnd.apple.mpegurl";

let hls = null;
let library = null;

export function silence(audio) {
  hls?.destroy();
  hls = null;
  audio.removeAttribute("src");
  audio.load();
}

/** Resolves to true once it sounds, and false if it will not. Rejects if the browser wants a tap first. */
export async function sound(audio, source, libraryUrl, signal) {
  const attempt = (start) => sounding(audio, signal, start);
  if (source.hls && (window.MediaSource || window.ManagedMediaSource) && (await load(libraryUrl))) {
    const played = await attempt(() => {
      hls = new Hls({ backBufferLength: 30, id3TrackController: null }); // its text track would breach the content policy
      hls.on(Hls.Events.ERROR, (_, fault) => fault.fatal && audio.dispatchEvent(new Event("error")));
      hls.loadSource(source.url);
      hls.attachMedia(audio);
    });
    if (played) return true;
  }
  // A browser's own HLS needs no permission from the stream's host, which hls.js does.
  return (!source.hls || Boolean(audio.canPlayType(HLS_TYPE))) && attempt(() => (audio.src = source.url));
}

function sounding(audio, signal, start) {
  if (signal.aborted) return false;
  const over = new AbortController();
  return new Promise((resolve, reject) => {
    const until = { signal: over.signal };
    signal.addEventListener("abort", () => resolve(false), until);
    audio.addEventListener("error", () => resolve(false), until);
    audio.addEventListener("playing", () => resolve(true), until);
    setTimeout(resolve, PATIENCE_MILLISECONDS, false);
    silence(audio);
    start();
    audio.play().catch((error) => error.name === "NotAllowedError" && reject(error));
  }).finally(() => over.abort());
}

function load(url) {
  library ??= new Promise((resolve) => {
    const script = Object.assign(document.createElement("script"), { src: url });
    script.onload = () => resolve(true);
    script.onerror = () => ((library = null), resolve(false));
    document.head.append(script);
  });
  return library;
}
