// <guided-camera samples>: shows the server's guide over the browser's camera, and adds its samples to the form's picker.

import { Refusal, call } from "./api.js";
import { button, element, refusal } from "./parts.js";

const FRAME_MS = 100;
const PATIENCE_S = 60; // for each sample
const SILENCE_MS = 5000; // after which a camera counts as lost
const LONGEST_SIDE = 1024; // the server shrinks larger frames to this anyway
const NO_CAMERA = {
  NotAllowedError: "the browser was not allowed to use the camera",
  NotFoundError: "no camera is connected",
  NotReadableError: "the camera is in use by another program",
};

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const centred = ([w, h]) => [[-w, -h], [w, -h], [w, h], [-w, h]].map((corner) => corner.map((side) => 0.5 + side / 2));

function drawn(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

class GuidedCamera extends HTMLElement {
  #run = null; // stands for the capture under way; any other loop ends when it sees that it was replaced
  #taken = 0;
  #video = element("video", { muted: true, playsInline: true });
  #canvas = element("canvas");
  #shapes = Object.fromEntries(["outer", "inner", "box"].map((name) => [name, drawn("polygon", { class: name })]));
  #hold = element("div", { className: "hold" });
  #message = element("p", { role: "status" });
  #count = element("span", { className: "hint" });
  #cameras = element("select", { ariaLabel: "Camera", hidden: true, onchange: () => this.#start() });
  #switch = button("Use the camera", () => (this.#run ? this.#stop() : this.#start()));
  #result = element("div", { className: "result", ariaLive: "polite" });
  #viewfinder;

  connectedCallback() {
    const overlay = drawn("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...Object.values(this.#shapes));
    const lamps = ["red", "amber", "green"].map((className) => element("i", { className }));
    const scene = element("div", { className: "scene" }, this.#video, overlay);
    const advice = element("div", { className: "advice" }, lamps, this.#message);
    this.#viewfinder = element("div", { className: "viewfinder", hidden: true }, scene, this.#hold, advice);
    this.append(element("div", { className: "row" }, this.#switch, this.#cameras, this.#count), this.#viewfinder, this.#result);
    addEventListener("hashchange", () => this.#stop()); // a camera must not run on a page that nobody sees
    this.closest("form").addEventListener("submit", () => this.#stop());
  }

  async #start() {
    this.#stop();
    const run = (this.#run = {});
    this.#switch.textContent = "Stop the camera";
    try {
      await this.#open(run);
      await this.#capture(run);
    } catch (error) {
      if (this.#run !== run) return;
      this.#stop();
      if (!error.reason) throw error;
      this.#result.replaceChildren(refusal(error));
    }
    if (this.#run === run) this.#stop();
  }

  #stop() {
    for (const track of this.#run?.stream?.getTracks() ?? []) track.stop();
    this.#run = this.#video.srcObject = null;
    this.#viewfinder.hidden = true;
    this.#switch.textContent = "Use the camera";
    this.#count.textContent = "";
    this.#result.replaceChildren();
  }

  async #open(run) {
    if (!navigator.mediaDevices) throw new Refusal({ reason: "no-camera", message: "browsers offer the camera only over HTTPS or on localhost" });
    const deviceId = this.#cameras.value ? { exact: this.#cameras.value } : undefined;
    try {
      run.stream = await navigator.mediaDevices.getUserMedia({ video: { deviceId } });
    } catch (error) {
      this.#cameras.replaceChildren(); // the chosen one may be gone
      this.#cameras.hidden = true;
      throw new Refusal({ reason: "no-camera", message: NO_CAMERA[error.name] ?? "the camera cannot be opened" });
    }
    const [track] = run.stream.getTracks();
    if (this.#run !== run) return track.stop(); // stopped while the browser asked for leave
    this.#video.srcObject = run.stream;
    this.#video.play().catch(() => {}); // a camera that never plays is noticed by its silence
    this.#show({ light: "off", message: "Starting the camera", progress: 0, inner: [0, 0], outer: [0, 0] });
    this.#viewfinder.hidden = false;

    // A near-infrared camera is seldom the one that the browser picks.
    const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
    this.#cameras.replaceChildren(...cameras.map(({ deviceId, label }) => element("option", { value: deviceId }, label)));
    this.#cameras.value = track.getSettings().deviceId;
    this.#cameras.hidden = cameras.length < 2;
  }

  async #capture(run) {
    const wanted = Number(this.getAttribute("samples"));
    let memory, best, deadline;
    for (let count = 0; count < wanted && this.#run === run; ) {
      this.#count.textContent = wanted > 1 ? `Sample ${count + 1} of ${wanted}` : "";
      const paced = pause(FRAME_MS);
      const { image, time } = await this.#nextFrame();
      if (this.#run !== run) return;
      const advice = await call("POST", "v1/guide", { image, time, memory, enrolling: wanted > 1 }).catch(async (error) => {
        if (error.reason !== "overloaded" || time > deadline) throw error;
        await pause(1000);
      });
      deadline ??= time + PATIENCE_S;
      if (!advice || this.#run !== run) continue;
      memory = advice.memory;
      this.#show(advice);
      if (advice.best) best = image;
      if (advice.taken) {
        this.closest("form").querySelector("sample-picker").add(new File([best], `camera-${++this.#taken}.jpg`, { type: best.type }));
        [count, deadline] = [count + 1, undefined];
      } else if (time > deadline) {
        throw new Refusal({ reason: "timeout", message: `no sample in ${PATIENCE_S} s: ${advice.obstacle}` });
      }
      await paced;
    }
  }

  /** A frame that is new, so that a frozen picture never passes for a still hand. */
  async #nextFrame() {
    const [video, canvas] = [this.#video, this.#canvas];
    const arrived = new Promise((resume) => video.requestVideoFrameCallback(() => resume(true)));
    if (!video.srcObject?.active || !(await Promise.race([arrived, pause(SILENCE_MS)])) || !video.srcObject?.active) {
      const cause = document.hidden ? "the camera stops while its page is out of view" : "the camera has stopped sending frames";
      throw new Refusal({ reason: "camera-lost", message: `${cause}; the samples that were taken are kept` });
    }
    const zoom = Math.min(1, LONGEST_SIDE / Math.max(video.videoWidth, video.videoHeight));
    [canvas.width, canvas.height] = [video.videoWidth * zoom, video.videoHeight * zoom];
    const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
    context.drawImage(video, 0, 0, canvas.width, canvas.height);
    const time = performance.now() / 1000;
    return { image: await new Promise((resume) => canvas.toBlob(resume, "image/jpeg", 0.95)), time };
  }

  #show({ light, message, progress, box, inner, outer }) {
    this.dataset.light = light;
    if (this.#message.textContent !== message) this.#message.textContent = message; // else it is read aloud again
    this.#hold.style.width = `${100 * progress}%`;
    for (const [name, corners] of Object.entries({ outer: centred(outer), inner: centred(inner), box: box ?? [] })) {
      this.#shapes[name].setAttribute("points", corners.join(" "));
    }
  }
}

customElements.define("guided-camera", GuidedCamera);
