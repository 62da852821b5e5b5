// The pages that take images.

import { call } from "./api.js";
import { banner, button, counted, element, picture, refusal, table } from "./parts.js";

const OVERRIDES = { "poor-quality": "allow_poor", inconsistent: "allow_inconsistent", duplicate: "allow_duplicate" };

export function recognise(page, isAdmin) {
  const submit = page.form.querySelector(".primary");
  page.form.elements.identity.oninput = () => (submit.textContent = page.value("identity") ? "Verify" : "Identify");
  page.onSubmit(async () => {
    const [image] = page.pickers[0].files;
    const identity = page.value("identity");
    const asked = identity ? call("POST", "v1/verify", { identity, image }) : call("POST", "v1/identify", { image });
    const shown = await asked.then(verdict, refusal);
    return [shown, isAdmin && (await stages([image]))];
  });
}

export function enrol(page) {
  const [picker] = page.pickers;

  async function send(overrides = {}) {
    const image = picker.files;
    let entry;
    try {
      const [identity, subject, camera] = ["identity", "subject", "camera"].map((name) => page.value(name));
      entry = await call("POST", "v1/enroll", { identity, subject, camera, image, ...overrides });
    } catch (error) {
      const override = OVERRIDES[error.reason];
      const anyway = override && button("Enrol anyway", () => page.act(() => send({ ...overrides, [override]: true })));
      return [refusal(error, anyway), await stages(image)];
    }
    picker.clear();
    page.form.elements.identity.value = page.form.elements.subject.value = ""; // the next person uses the same camera
    dispatchEvent(new Event("gallery-changed"));
    return [banner("good", `Enrolled ${entry.identity}`, `It now has ${counted(entry.samples, "sample")}.`), await stages(image)];
  }

  page.onSubmit(send);
  page.form.oninput = () => page.show(); // an override is for the refusal that was shown, not for other input
}

export function compare(page) {
  page.onSubmit(async () => {
    const [a, b] = page.pickers.map((picker) => picker.files[0]);
    try {
      const answer = await call("POST", "v1/compare", { a, b, picture: true });
      return [verdict(answer), picture(answer.picture, "Both regions, and their veins at the best alignment")];
    } catch (error) {
      return [refusal(error), await stages([a, b])];
    }
  });
}

function verdict({ match, identity, score, threshold, candidates }) {
  const title = match ? ["Match", identity].filter(Boolean).join(": ") : "No match";
  const figures = score != null && `Score ${score.toFixed(2)}; a match needs ${threshold.toFixed(2)}.`;
  return [banner(match ? "good" : "bad", title, figures), candidates && ranking(candidates, threshold)];
}

function ranking(candidates, threshold) {
  const full = Math.max(1.5 * threshold, ...candidates.map(({ score }) => score));
  const rows = candidates.map(({ identity, score }) => {
    const bar = element("div", { className: score >= threshold ? "bar good" : "bar" });
    bar.style.setProperty("--score", `${(100 * score) / full}%`);
    bar.style.setProperty("--threshold", `${(100 * threshold) / full}%`);
    return [identity, score.toFixed(2), bar];
  });
  return table(["Candidate", "Score", "Against the threshold"], rows, "Nothing is enrolled.");
}

/** What the recogniser saw in each image. The verdict stands without it, so a failure only leaves a picture out. */
async function stages(images) {
  const pictures = [];
  for (const [index, image] of images.entries()) {
    const seen = await call("POST", "v1/inspect", { image }).catch(() => null);
    const note = seen?.refusal ? `: ${seen.refusal.message}` : "";
    pictures.push(picture(seen?.picture, `Sample ${index + 1}, ${image.name}${note}`));
  }
  return pictures;
}
