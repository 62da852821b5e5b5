// Signing in, and moving between pages.

import { Refusal, call, forgetKey, hasKey, keepKey } from "./api.js";
import "./camera.js";
import { audit, identities, keys } from "./management.js";
import { Page, banner, counted, refusal, sentence } from "./parts.js";
import { compare, enrol, recognise } from "./recognition.js";
import "./samples.js";

const ADMIN_PAGES = { recognise, enrol, compare, identities, keys, audit };
const find = (selector) => document.querySelector(selector);
const door = new Page(find("#sign-in"));

async function signIn() {
  const { key, site, cropped } = await call("GET", "v1/me");
  if (key.role === "monitor") throw new Refusal({ reason: "forbidden", message: "a monitor's key only reads the metrics" });
  const isAdmin = key.role === "admin";
  const pages = new Map();
  for (const [name, setUp] of Object.entries(isAdmin ? ADMIN_PAGES : { recognise })) {
    const page = new Page(find(`[data-page=${name}]`));
    pages.set(`#${name}`, { page, load: setUp(page, isAdmin) });
  }
  for (const link of document.querySelectorAll("[data-admin]")) link.hidden = !isAdmin;
  for (const camera of document.querySelectorAll("guided-camera")) camera.hidden = cropped; // it gives raw frames
  find("#who").textContent = key.name;

  async function describe() {
    const { identities, cameras = [] } = isAdmin ? await call("GET", "v1/gallery") : {};
    const size = isAdmin ? `\n${counted(identities, "identity", "identities")}` : "";
    const warnings = cameras.flatMap(({ name, findings }) => findings.map(({ message }) => banner("warn", `Camera: ${name}`, sentence(message))));
    find("#cameras").replaceChildren(...warnings);
    find("#about").textContent = `${cropped ? "Cropped" : "Raw"} ${site} images${size}`;
  }

  function navigate() {
    const hash = pages.has(location.hash) ? location.hash : "#recognise";
    const { page, load } = pages.get(hash);
    for (const section of document.querySelectorAll("section")) section.hidden = section !== page.root;
    for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === hash ? "page" : null;
    if (load) page.act(load);
  }

  await describe();
  navigate();
  addEventListener("hashchange", navigate);
  addEventListener("gallery-changed", describe);
  addEventListener("key-refused", () => location.reload()); // which asks for a key, and says why
  door.form.reset();
  door.root.hidden = true;
  find("#console").hidden = false;
}

function turnAway(error) {
  forgetKey();
  door.root.hidden = false;
  return refusal(error);
}

find("#sign-out").onclick = () => {
  forgetKey();
  location.reload(); // so that no name or picture stays in the page
};
door.onSubmit(() => {
  keepKey(door.value("key").trim());
  return signIn().catch(turnAway);
});
if (hasKey()) door.act(() => signIn().catch(turnAway));
else door.root.hidden = false;
