// Follows the stream, and holds all that it has told. What was last known stays while the line is down.

import { Failure, get } from "./api.js";
import { Estate } from "./estate.js";
import { events } from "./events.js";

const [firstPause, longestPause] = [500, 5000];

export class Feed {
  /** @type {"connecting" | "live" | "lost" | "locked"} */
  line = "connecting";
  /** Why the line is lost or locked. @type {Failure | undefined} */
  failure;
  lostAt = 0;
  /** Counts the events about the tree and the cluster, so that other answers can tell that they are old. */
  changes = 0;
  /** @type {Api.Capabilities | undefined} */
  capabilities;
  /** @type {Api.Summary | undefined} */
  summary;
  /** @type {Estate | undefined} */
  estate;
  /** By id. @type {Map<string, Api.Operation>} */
  operations = new Map();

  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** Connects, and again whenever the line drops, until the server asks for another token. @param {AbortSignal} signal */
  async follow(signal) {
    for (let pause = firstPause; !signal.aborted; pause = Math.min(2 * pause, longestPause)) {
      const began = Date.now();
      const failure = await this.#listen(signal).then(() => undefined, Failure.of);
      if (failure?.status === 401 || failure?.status === 403) {
        [this.line, this.failure] = ["locked", failure];
        this.summary = this.estate = undefined;
        this.operations.clear();
        return this.#changed();
      }
      if (Date.now() - began > longestPause) pause = firstPause;
      // A stream that ends in good order is worth a word only if the next cannot be opened.
      if (failure) {
        if (this.line !== "lost") this.lostAt = Date.now();
        [this.line, this.failure] = ["lost", failure];
        this.#changed();
      }
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  /** @param {AbortSignal} signal */
  async #listen(signal) {
    this.capabilities = /** @type {Api.Capabilities} */ (await get("capabilities"));
    for await (const { name, data } of events("stream?objects=false", signal)) {
      await this.#take(name, data);
      if (name === "graph") [this.line, this.failure] = ["live", undefined];
      this.#changed();
    }
  }

  /** @param {string} name @param {unknown} data */
  async #take(name, data) {
    // Asking the doctor is itself an operation, so those must not count as a reason to ask again.
    if (name !== "operations") this.changes++;
    switch (name) {
      case "summary":
        this.summary = /** @type {Api.Summary} */ (data);
        break;
      case "graph":
        return this.#startOver(/** @type {Api.Graph} */ (data));
      case "apps":
        for (const app of /** @type {Api.App[]} */ (data)) this.estate?.apps.set(app.id, app);
        break;
      case "nodes":
        for (const node of /** @type {Api.Node[]} */ (data)) this.estate?.nodes.set(node.id, node);
        break;
      case "operations": {
        const { changed, removed } = /** @type {{ changed: Api.Operation[], removed: string[] }} */ (data);
        for (const id of removed) this.operations.delete(id);
        for (const operation of changed) this.operations.set(operation.id, operation);
      }
    }
  }

  /** Later events tell only what has changed since this graph, so they wait for the lists. @param {Api.Graph} graph */
  async #startOver(graph) {
    const [apps, operations] = await Promise.all([get("apps"), this.summary?.operations ? get("operations?all=true") : []]);
    this.estate = new Estate(graph);
    for (const app of /** @type {Api.App[]} */ (apps)) this.estate.apps.set(app.id, app);
    this.operations = new Map(/** @type {Api.Operation[]} */ (operations).map((operation) => [operation.id, operation]));
  }
}
