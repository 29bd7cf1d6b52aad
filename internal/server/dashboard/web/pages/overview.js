// The page for a wall: how the cluster stands, every app at once, and what wants a look.

import { runs } from "../data/chains.js";
import { groupBy, moduleOf } from "../data/estate.js";
import { census, checkStandings, operationStandings, standing, toneNames, toneOf, toneOfNeed, troubled, worstFirst } from "../data/tone.js";
import { link } from "../route.js";
import { cells } from "../ui/cells.js";
import { controllerPanel } from "../ui/controller.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { mark, panel, shares, when } from "../ui/parts.js";
import { capital, count, number, short } from "../ui/words.js";
import { titleOf } from "./operation.js";
import { noApps } from "./waiting.js";

/** @import { Page, Scene } from "../main.js" */
/** @import { Estate } from "../data/estate.js" */
/** @import { Tone } from "../data/tone.js" */
/** @import { View } from "../ui/dom.js" */

// Up to these counts an app gets a tile with its needs, or a line with its name. Beyond them it gets a square.
const [mostTiles, mostNames] = [20, 120];
const [mostListed, mostGroups] = [5, 12];

/** @param {Scene} scene @returns {Page} */
export function overviewPage(scene) {
  const { summary, estate } = scene;
  const apps = [...estate.apps.values()];
  if (apps.length === 0) return { title: "Overview", view: noApps() };
  return {
    title: "Overview",
    view: h(
      "div.page.overview",
      {},
      h("section.hero", {}, verdict(summary, apps), figures(scene)),
      h(
        "div.columns",
        {},
        wall(estate, apps),
        h("div.stack", {}, attention(scene, apps), controllerPanel(scene), activity(scene), providers(estate)),
      ),
    ),
  };
}

/** @param {Api.Summary} summary @param {Api.App[]} apps */
function verdict({ live, clusterError }, apps) {
  const counts = census(apps);
  const tone = counts[0]?.tone ?? "idle";
  const amiss = apps.map(toneOf).filter(troubled).length;
  let text = apps.length === 1 ? "The app is ready" : `All ${number(apps.length)} apps are ready`;
  if (!live) text = clusterError ? "Health is unknown" : "Reading the cluster…";
  else if (tone === "idle") text = `The health of ${count(counts[0]?.count ?? 0, "app")} is unknown`;
  else if (tone === "busy") text = `${count(amiss, "app waits", "apps wait")} to be applied`;
  else if (amiss) text = `${number(amiss)} of ${count(apps.length, "app")} ${amiss === 1 ? "needs" : "need"} attention`;
  return h(
    "div.verdict",
    { class: tone },
    h("span.emblem", {}, icon(tone)),
    h("div", {}, h("h1", { "aria-live": "polite" }, text), h("p", {}, live && revision(live)), shares(apps)),
  );
}

/** @param {Api.Standing} live @returns {View} */
function revision({ revision, appliedRevision, appliedAt, holder }) {
  const applied = ["Revision ", h("code", {}, short(appliedRevision)), " was applied ", appliedAt && when(appliedAt)];
  return [
    appliedRevision ? [applied, revision !== appliedRevision && ", and the tree has changed since"] : "No apply has finished yet",
    holder && ` · ${holder} is writing`,
  ];
}

/** @param {Scene} scene */
function figures({ summary, answers }) {
  const { live, objects, needs, providers } = summary;
  const checks = answers.ask("doctor").data?.checks;
  const amiss = checks?.filter(({ status }) => status !== "PASS") ?? [];
  const grade = checkStandings[amiss.some(({ status }) => status === "FAIL") ? "FAIL" : "WARN"];
  /** @param {string} href @param {string} label @param {number | undefined} n @param {string} beside @param {Tone | false} [tone] */
  const figure = (href, label, n, beside, tone) =>
    h("a.figure", { href, class: tone }, h("span", {}, label), h("b", {}, n === undefined ? "–" : number(n)), h("small", {}, beside));
  return h(
    "div.figures",
    {},
    figure(link("apps"), "Objects ready", live?.ready, `of ${number(objects)}`),
    figure(link("graph"), "Needs", needs, `on ${count(providers, "provider")}`),
    figure(
      link("apps", "", { state: "drift" }),
      "Drifted",
      live?.drifted,
      live ? `${number(live.stale)} stale` : "",
      !!live?.drifted && "drift",
    ),
    figure(
      link("doctor"),
      "Checks passed",
      checks && checks.length - amiss.length,
      checks ? `of ${checks.length}` : "",
      amiss.length > 0 && grade.tone,
    ),
  );
}

/** @param {Estate} estate @param {Api.App[]} apps */
function wall(estate, apps) {
  const legend = h(
    "div.legend",
    {},
    census(apps).map(({ tone, count }) =>
      h("a", { key: tone, href: link("apps", "", { state: tone }) }, mark(tone, ""), `${number(count)} ${toneNames[tone]}`),
    ),
  );
  if (apps.length <= mostTiles)
    return panel(
      "Apps",
      legend,
      h(
        "div.tiles",
        {},
        apps.map((app) => tile(estate, app)),
      ),
    );
  if (apps.length <= mostNames) return panel("Apps", legend, h("div.names", {}, apps.map(nameplate)));
  return panel(
    "Apps",
    legend,
    h(
      "div.groups",
      { drawn: fitCells },
      groups(apps).map(([name, members]) =>
        h(
          "div.group",
          { key: name },
          h("h3", { title: name }, h("span", {}, name), h("small", {}, number(members.length))),
          cells(members, (app) => link("apps", app.instance)),
        ),
      ),
    ),
  );
}

/** Gives the squares the largest side at which all are in view. @param {HTMLElement} element */
function fitCells(element) {
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const fields = [...element.querySelectorAll(".cells")].map((field) => ({ width: field.clientWidth, squares: field.childElementCount }));
  /** @param {number} side */
  const height = (side) =>
    fields.reduce(
      (sum, { width, squares }) => sum + Math.max(Math.ceil(squares / Math.floor(width / side)) * side, 1.5 * rem) + 0.7 * rem,
      rem,
    );
  let side = Math.round(2.6 * rem);
  while (side > 0.6 * rem && height(side) > element.clientHeight) side--;
  element.style.setProperty("--fitted", `${side}px`);
}

/** The large namespaces if they hold most apps, or else the large modules, and then the rest as one. @param {Api.App[]} apps */
function groups(apps) {
  /** @param {(app: Api.App) => string} keyOf */
  const large = (keyOf) =>
    [...groupBy(apps, keyOf)]
      .filter(([, members]) => members.length >= apps.length / 50)
      .sort(([, a], [, b]) => b.length - a.length)
      .slice(0, mostGroups)
      .sort(([a], [b]) => a.localeCompare(b));
  const spaces = large((app) => app.namespace);
  const chosen =
    spaces.length > 1 && spaces.flatMap(([, members]) => members).length > apps.length / 2
      ? spaces
      : large((app) => moduleOf(app.instance));
  const placed = new Set(chosen.flatMap(([, members]) => members));
  if (placed.size < apps.length) chosen.push([placed.size > 0 ? "all others" : "all apps", apps.filter((app) => !placed.has(app))]);
  return chosen;
}

/** @param {Api.App} app */
export const nameplate = (app) =>
  h(
    "a.nameplate",
    { key: app.id, class: toneOf(app), href: link("apps", app.instance), title: app.instance },
    mark(toneOf(app)),
    h("span", {}, app.name),
  );

/** @param {Estate} estate @param {Api.App} app */
function tile(estate, app) {
  const { tone, word } = standing(app.live);
  const wires = estate.wiresOf(app.id).filter((wire) => !wire.provider || wire.provider.app);
  const served = estate.consumersOf(app.instance).length;
  const objects = app.live && app.objects > 0 ? `${app.live.ready}/${count(app.objects, "object")}` : count(app.objects, "object");
  return h(
    "a.tile",
    { key: app.id, class: tone, href: link("apps", app.instance) },
    h("header", {}, h("b", {}, app.name), mark(tone, word)),
    h("p", {}, troubleOf(app) || app.description || app.instance),
    h(
      "div.chips",
      {},
      wires
        .slice(0, mostListed)
        .map((wire) => h("span.chip", { class: toneOfNeed(estate, wire) }, estate.labelOf(wire).split(" › ").at(-1))),
      wires.length > mostListed && h("span.chip", {}, `+${wires.length - mostListed}`),
      served > 0 && h("span.chip.serves", {}, `serves ${count(served, "app")}`),
    ),
    h("footer", {}, h("span.word", {}, word), objects),
  );
}

/** @param {Estate} estate */
function providers(estate) {
  const all = estate.providers
    .flatMap(({ address }) => estate.app(address) ?? [])
    .map((app) => ({ app, consumers: estate.consumersOf(app.instance) }))
    .sort((a, b) => worstFirst(toneOf(a.app), toneOf(b.app)) || b.consumers.length - a.consumers.length);
  const widest = Math.max(1, ...all.map(({ consumers }) => consumers.length));
  return (
    all.length > 0 &&
    panel(
      "Providers",
      h("a", { href: link("graph") }, "Graph"),
      h(
        "div.providers",
        {},
        all
          .slice(0, mostGroups)
          .map(({ app, consumers }) =>
            h(
              "a",
              { key: app.id, href: link("graph", "", { focus: app.instance }) },
              mark(toneOf(app)),
              h(
                "span.name",
                {},
                h("b", {}, app.name),
                " ",
                h("span.soft", {}, app.provides.filter((name, _, all) => name !== "service" || all.length === 1).join(", ")),
              ),
              h("span.soft", {}, count(consumers.length, "app")),
              h("div.track", {}, h("div", { class: toneOf(app), style: { width: `${(100 * consumers.length) / widest}%` } })),
            ),
          ),
      ),
    )
  );
}

/** @param {Tone} tone @param {string} href @param {string} title @param {View} aside @param {View} text */
const entry = (tone, href, title, aside, text) =>
  h("a.entry", { key: href + title, href }, mark(tone), h("b", {}, title), h("span.soft", {}, aside), text && h("p", {}, text));

/** A provider comes before its consumers, whose trouble it may be the cause of. @param {Scene} scene @param {Api.App[]} apps */
function attention({ estate, summary, answers }, apps) {
  const amiss = apps
    .filter((app) => troubled(toneOf(app)))
    .sort((a, b) => worstFirst(toneOf(a), toneOf(b)) || estate.servedBy(b.instance).length - estate.servedBy(a.instance).length);
  const waiting = summary.controller?.waiting;
  // The apps, and the controller's panel, already tell what these checks would.
  const told = ["health", "drift", "controller"];
  const checks = answers.ask("doctor").data?.checks.filter(({ name, status }) => status !== "PASS" && !told.includes(name)) ?? [];
  const entries = [
    ...(waiting
      ? [entry("warn", link("operations"), "A plan waits for approval", h("code", {}, waiting.plan), capital(waiting.reasons?.[0] ?? ""))]
      : []),
    ...amiss
      .slice(0, mostListed)
      .map((app) => entry(toneOf(app), link("apps", app.instance), app.name, standing(app.live).word, troubleOf(app))),
    ...(amiss.length > mostListed ? [h("a.more", { href: link("apps") }, `and ${count(amiss.length - mostListed, "more app")}`)] : []),
    ...checks
      .slice(0, 3)
      .map((check) => entry(checkStandings[check.status].tone, link("doctor"), capital(check.name), "Doctor", capital(check.message))),
  ];
  return entries.length > 0 && panel("Needs attention", null, h("div.entries", {}, entries));
}

/** What is amiss with an app, in a line: the reason, without the refs that lead to it. @param {Api.App} app */
export function troubleOf({ live }) {
  if (live?.message && standing(live).tone !== "busy") return live.message.replace(/^\S+\/\S+: (\S+\/\S+: )+/, "");
  if (live?.drifted) return `${count(live.drifted, "object was", "objects were")} changed outside podc`;
  return live?.pending ? `${count(live.pending, "object waits", "objects wait")} to be applied` : "";
}

/** @param {Scene} scene */
function activity({ operations, summary }) {
  const latest = runs(operations).slice(0, 2);
  const calm = h("p.calm", {}, summary.operations ? "Nothing is running, and no run has failed." : "They cannot be read at the moment.");
  return panel(
    "Operations",
    h("a", { href: link("operations") }, "All"),
    latest.length === 0
      ? calm
      : h(
          "div.entries",
          {},
          latest.map((run) => {
            const { tone, word } = operationStandings[run.state];
            return entry(
              tone,
              link("operations", run.id),
              titleOf(run),
              when(run.createdAt),
              run.errorReport?.message || run.note || [word, run.by && `, by ${run.by}`],
            );
          }),
        ),
  );
}
