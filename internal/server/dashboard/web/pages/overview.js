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
const [mostListed, mostGroups] = [6, 12];

/** @param {Scene} scene @returns {Page} */
export function overviewPage(scene) {
  const { summary, estate } = scene;
  const apps = [...estate.apps.values()];
  if (apps.length === 0) return { title: "Overview", view: noApps() };
  return {
    title: "Overview",
    view: h("div.page.overview", {},
      h("section.hero", {}, verdict(summary, apps), figures(scene)),
      h("div.columns", {},
        h("div.stack", {}, wall(estate, apps), providers(estate)),
        h("div.stack", {}, attention(scene, apps), controllerPanel(scene), activity(scene)))),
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
  return h("div.verdict", { class: tone },
    h("span.emblem", {}, icon(tone)),
    h("div", {}, h("h1", { "aria-live": "polite" }, text), h("p", {}, live && revision(live)), shares(apps)));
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
  return h("div.figures", {},
    figure(link("apps"), "Objects ready", live?.ready, `of ${number(objects)}`),
    figure(link("graph"), "Needs", needs, `on ${count(providers, "provider")}`),
    figure(link("apps", "", { state: "drift" }), "Drifted", live?.drifted, live ? `${number(live.stale)} stale` : "", !!live?.drifted && "drift"),
    figure(link("doctor"), "Checks passed", checks && checks.length - amiss.length, checks ? `of ${checks.length}` : "", amiss.length > 0 && grade.tone));
}

/** @param {Estate} estate @param {Api.App[]} apps */
function wall(estate, apps) {
  const legend = h("div.legend", {},
    census(apps).map(({ tone, count }) => h("a", { key: tone, href: link("apps", "", { state: tone }) }, mark(tone, ""), `${number(count)} ${toneNames[tone]}`)));
  if (apps.length <= mostTiles) return panel("Apps", legend, h("div.tiles", {}, apps.map((app) => tile(estate, app))));
  if (apps.length <= mostNames) return panel("Apps", legend, h("div.names", {}, apps.map(nameplate)));
  return panel("Apps", legend,
    h("div.groups", {},
      groups(apps).map(([name, members]) =>
        h("div.group", { key: name, style: { "--count": members.length } },
          h("h3", {}, name, h("small", {}, number(members.length))),
          cells(members, (app) => link("apps", app.instance))))));
}

/** By namespace if there are few, or else by module, with the small groups as one. @param {Api.App[]} apps */
function groups(apps) {
  const spaces = groupBy(apps, (app) => app.namespace);
  if (spaces.size > 1 && spaces.size <= 2 * mostGroups) return [...spaces].sort(([a], [b]) => a.localeCompare(b));
  const modules = [...groupBy(apps, (app) => moduleOf(app.instance))].sort(([, a], [, b]) => b.length - a.length);
  const large = modules.filter(([, members]) => members.length >= apps.length / 50).slice(0, mostGroups);
  const rest = modules.slice(large.length).flatMap(([, members]) => members);
  if (rest.length > 0) large.push([large.length > 0 ? "other modules" : "all modules", rest]);
  return large;
}

/** @param {Api.App} app */
export const nameplate = (app) =>
  h("a.nameplate", { key: app.id, class: toneOf(app), href: link("apps", app.instance), title: app.instance }, mark(toneOf(app)), h("span", {}, app.name));

/** @param {Estate} estate @param {Api.App} app */
function tile(estate, app) {
  const { tone, word } = standing(app.live);
  const wires = estate.wiresOf(app.id).filter((wire) => !wire.provider || wire.provider.app);
  const served = estate.consumersOf(app.instance).length;
  const objects = app.live && app.objects > 0 ? `${app.live.ready}/${count(app.objects, "object")}` : count(app.objects, "object");
  return h("a.tile", { key: app.id, class: tone, href: link("apps", app.instance) },
    h("header", {}, h("b", {}, app.name), mark(tone, word)),
    h("p", {}, app.description || app.instance),
    h("div.chips", {},
      wires.slice(0, mostListed).map((wire) => h("span.chip", { class: toneOfNeed(estate, wire) }, estate.labelOf(wire).split(" › ").at(-1))),
      wires.length > mostListed && h("span.chip", {}, `+${wires.length - mostListed}`),
      served > 0 && h("span.chip.serves", {}, `serves ${count(served, "app")}`)),
    h("footer", {}, h("span.word", {}, word), objects));
}

/** @param {Estate} estate */
function providers(estate) {
  const all = estate.providers
    .flatMap(({ address }) => estate.app(address) ?? [])
    .map((app) => ({ app, consumers: estate.consumersOf(app.instance) }))
    .sort((a, b) => b.consumers.length - a.consumers.length);
  const widest = all[0]?.consumers.length || 1;
  return all.length > 0 && panel("Providers", h("a", { href: link("graph") }, "Graph"),
    h("div.providers", {},
      all.slice(0, mostGroups).map(({ app, consumers }) =>
        h("a", { key: app.id, href: link("graph", "", { focus: app.instance }) },
          mark(toneOf(app)),
          h("span.name", {}, h("b", {}, app.name), " ", h("span.soft", {}, app.provides.filter((name, _, all) => name !== "service" || all.length === 1).join(", "))),
          h("span.soft", {}, count(consumers.length, "app")),
          h("div.track", {}, h("div", { style: { width: `${(100 * consumers.length) / widest}%` } }, shares(consumers)))))));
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
  // The apps themselves stand for these two.
  const checks = answers.ask("doctor").data?.checks.filter(({ name, status }) => status !== "PASS" && name !== "health" && name !== "drift") ?? [];
  const entries = [
    ...(waiting ? [entry("warn", link("operations"), "A plan waits for approval", h("code", {}, waiting.plan), capital(waiting.reasons?.[0] ?? ""))] : []),
    ...amiss.slice(0, mostListed).map((app) => entry(toneOf(app), link("apps", app.instance), app.name, standing(app.live).word, troubleOf(app))),
    ...(amiss.length > mostListed ? [h("a.more", { href: link("apps") }, `and ${count(amiss.length - mostListed, "more app")}`)] : []),
    ...checks.slice(0, 3).map((check) => entry(checkStandings[check.status].tone, link("doctor"), capital(check.name), "Doctor", capital(check.message))),
  ];
  const calm = h("p.calm", {}, summary.live ? "Nothing. All is ready, and as the tree has it." : "Nothing is known until the cluster has been read.");
  return panel("Needs attention", null, entries.length > 0 ? h("div.entries", {}, entries) : calm);
}

/** What is amiss with an app, in a line. @param {Api.App} app */
export function troubleOf({ live }) {
  if (live?.message && standing(live).tone !== "busy") return live.message;
  if (live?.drifted) return `${count(live.drifted, "object was", "objects were")} changed outside podc`;
  return live?.pending ? `${count(live.pending, "object waits", "objects wait")} to be applied` : "";
}

/** @param {Scene} scene */
function activity({ operations, summary }) {
  const latest = runs(operations).slice(0, 4);
  const calm = h("p.calm", {}, summary.operations ? "Nothing is running, and no run has failed." : "They cannot be read at the moment.");
  return panel("Operations", h("a", { href: link("operations") }, "All"),
    latest.length === 0
      ? calm
      : h("div.entries", {},
          latest.map((run) => {
            const { tone, word } = operationStandings[run.state];
            return entry(tone, link("operations", run.id), titleOf(run), when(run.createdAt), run.errorReport?.message || run.note || [word, run.by && `, by ${run.by}`]);
          })));
}
