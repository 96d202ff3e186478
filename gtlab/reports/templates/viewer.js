"use strict";

// 8-bit sRGB for linear light from 0 to 1, in steps much finer than one code.
const STEPS = 65535;
const SRGB = Uint8ClampedArray.from({ length: STEPS + 1 }, (_, step) => {
  const x = step / STEPS;
  return 255 * (x <= 0.0031308 ? 12.92 * x : 1.055 * x ** (1 / 2.4) - 0.055);
});

// The inverse of Store.add in viewer.py: all the reds, then the greens, then the blues.
async function unpack(key, count) {
  const text = atob(document.getElementById(key).textContent);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const bits = new Uint32Array(count);
  for (let start = 0, shift = 24; start < planes.length; start += count, shift -= 8) {
    for (let i = 0; i < count; i++) bits[i] |= planes[start + i] << shift;
  }
  for (let i = count / 3; i < count; i++) bits[i] += bits[i - count / 3];
  return new Float32Array(bits.buffer);
}

function paintLight(out, values, count, gain) {
  for (let i = 0; i < count; i++) {
    const isMissing = Number.isNaN(values[i] + values[count + i] + values[2 * count + i]);
    for (let c = 0; c < 3; c++) {
      const value = isMissing ? Number(c !== 1) : values[c * count + i] * gain;
      out[4 * i + c] = SRGB[Math.round(Math.min(Math.max(value, 0), 1) * STEPS)];
    }
  }
}

function paintDifference(out, a, b, count, limit) {
  const ends = [[33, 102, 172], [178, 24, 43], [255, 0, 255]];
  for (let i = 0; i < count; i++) {
    let largest = 0;
    for (let at = i; at < 3 * count; at += count) {
      const difference = a[at] - b[at];
      if (Number.isNaN(difference) || Math.abs(difference) > Math.abs(largest)) largest = difference;
    }
    const isMissing = Number.isNaN(largest);
    const share = isMissing ? 1 : Math.min(Math.abs(largest) / limit, 1);
    const end = ends[isMissing ? 2 : Number(largest > 0)];
    for (let c = 0; c < 3; c++) out[4 * i + c] = 247 + share * (end[c] - 247);
  }
}

async function start(viewer) {
  const [width, height, limit] = ["width", "height", "limit"].map((n) => Number(viewer.dataset[n]));
  const [canvas, slider, output, zoom, stage, readout] =
    ["canvas", "input", "output", "select", ".stage", ".readout"].map((s) => viewer.querySelector(s));
  const buttons = [...viewer.querySelectorAll("button")];
  const count = width * height;
  const layers = [];
  for (const button of buttons.filter((b) => b.dataset.mean)) {
    const { mean, stderr } = button.dataset;
    layers.push({
      name: button.textContent,
      mean: await unpack(mean, 3 * count),
      stderr: stderr && (await unpack(stderr, 3 * count)),
    });
  }
  const context = canvas.getContext("2d");
  const picture = context.createImageData(width, height);
  picture.data.fill(255);
  let shown = 0;
  let [x, y] = [width >> 1, height >> 1];

  const differenceLimit = () => limit * 2 ** (slider.defaultValue - slider.value);

  function describe() {
    const at = [0, 1, 2].map((c) => c * count + y * width + x);
    const row = (name, cells) => name.padEnd(16) + cells.map((cell) => cell.padEnd(24)).join("");
    const rows = [row(`x ${x}, y ${y}`, ["R", "G", "B"])];
    for (const { name, mean, stderr } of layers) {
      const error = (i) => (stderr ? ` ± ${stderr[i].toPrecision(2)}` : "");
      rows.push(row(name, at.map((i) => mean[i].toPrecision(5) + error(i))));
    }
    if (limit) {
      rows.push(row("difference", at.map((i) => (layers[0].mean[i] - layers[1].mean[i]).toPrecision(3))));
    }
    if (shown === layers.length) {
      rows[0] += `red: +${differenceLimit().toPrecision(2)}, blue: −${differenceLimit().toPrecision(2)}`;
    }
    readout.textContent = rows.join("\n");
  }

  function show(index) {
    shown = index;
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === shown));
    output.textContent = `${slider.value > 0 ? "+" : ""}${slider.value} stops`;
    if (shown < layers.length) paintLight(picture.data, layers[shown].mean, count, 2 ** slider.value);
    else paintDifference(picture.data, layers[0].mean, layers[1].mean, count, differenceLimit());
    context.putImageData(picture, 0, 0);
    describe();
  }

  function resize() {
    const fit = Math.min(stage.offsetWidth / width, (0.68 * window.innerHeight) / height);
    const scale = Number(zoom.value) || (fit >= 2 ? Math.floor(fit) : fit);
    canvas.style.width = `${width * scale}px`;
    canvas.style.imageRendering = scale >= 1 ? "pixelated" : "auto";
    stage.scrollTo((x + 0.5) * scale - stage.clientWidth / 2, (y + 0.5) * scale - stage.clientHeight / 2);
  }

  function moveTo(column, row) {
    x = Math.min(Math.max(Math.floor(column), 0), width - 1);
    y = Math.min(Math.max(Math.floor(row), 0), height - 1);
    describe();
  }

  const flip = () => show(shown === 0 && layers.length > 1 ? 1 : 0);
  buttons.forEach((button, i) => button.addEventListener("click", () => show(i)));
  slider.addEventListener("input", () => show(shown));
  zoom.addEventListener("change", resize);
  window.addEventListener("resize", resize);
  canvas.addEventListener("click", flip);
  canvas.addEventListener("pointermove", (event) => {
    const box = canvas.getBoundingClientRect();
    moveTo(((event.clientX - box.left) / box.width) * width, ((event.clientY - box.top) / box.height) * height);
  });
  viewer.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (event.key.toLowerCase() === "f") flip();
    else if (step && event.target === canvas) moveTo(x + step[0], y + step[1]);
    else return;
    event.preventDefault();
  });
  resize();
  show(0);
}

// A viewer unpacks its images when it comes into view, so that a long report opens at once.
const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    watcher.unobserve(target);
    start(target).catch((error) => {
      target.querySelector(".readout").textContent = `The viewer failed: ${error}`;
    });
  }
}, { rootMargin: "600px" });
for (const viewer of document.querySelectorAll(".viewer")) {
  viewer.querySelector(".readout").textContent = "Loading…";
  watcher.observe(viewer);
}
