// The frame: navigation, the theme, and which page the address names.

import { get, reachability, repeat } from "./api.js";
import { html, show, svg } from "./dom.js";
import { clients } from "./pages/clients.js";
import { controls } from "./pages/controls.js";
import { group, groups } from "./pages/groups.js";
import { overview } from "./pages/overview.js";
import { topic, topics } from "./pages/topics.js";
import { transactions } from "./pages/transactions.js";
import { empty } from "./parts.js";

const PAGES = {
  "": { title: "Overview", list: overview, icon: "M2 9h3l2-6 3 11 2-5h3" },
  topics: { title: "Topics", list: topics, one: topic, icon: "M2.5 4h11M2.5 8h7M2.5 12h9" },
  groups: {
    title: "Groups",
    list: groups,
    one: group,
    icon: "M6 2h4v4H6zM1.5 10h4v4h-4zM10.5 10h4v4h-4zM8 6v2M3.5 10V8h9v2",
  },
  transactions: { title: "Transactions", list: transactions, icon: "M3 5h10l-3-3M13 11H3l3 3" },
  clients: { title: "Clients", list: clients, icon: "M2 3h12v8H2zM5.5 14h5M8 11v3" },
  controls: { title: "Test controls", list: controls, icon: "M9 1.5 3 9h4.5L7 14.5 13 7H8.5z" },
};

const main = document.querySelector("main");
const findingCount = html("span.count");

function route() {
  const [section = "", name, tab] = location.hash.slice(2).split("/");
  const link = ([key, { title, icon }]) =>
    html(
      "a",
      { href: `#/${key}`, "aria-current": key === section && "page" },
      svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: icon })),
      title,
      key === "" && findingCount,
    );
  show(document.querySelector("aside nav"), Object.entries(PAGES).map(link));
  document.querySelector("dialog")?.close();
  const page = PAGES[section]?.[name ? "one" : "list"];
  show(
    main,
    page ? page(decodeURIComponent(name ?? ""), tab) : empty("There is no such page", "Choose one from the menu."),
  );
}

function offerThemes() {
  const THEMES = { "light dark": "Auto", light: "Light", dark: "Dark" };
  const [toggle, schemes] = [document.getElementById("theme"), Object.keys(THEMES)];
  const apply = (scheme) => {
    document.documentElement.style.colorScheme = localStorage.theme = scheme;
    toggle.textContent = `Theme: ${THEMES[scheme]}`;
  };
  apply(localStorage.theme in THEMES ? localStorage.theme : schemes[0]);
  toggle.addEventListener("click", () => apply(schemes[(schemes.indexOf(localStorage.theme) + 1) % schemes.length]));
}

reachability.addEventListener("change", ({ detail: answers }) => {
  const [status, text] = [document.getElementById("status"), answers ? "Connected" : "No answer"];
  if (status.textContent !== text) Object.assign(status, { textContent: text, className: answers ? "good" : "bad" });
});
addEventListener("hashchange", route);
offerThemes();
route();
repeat(main, 3000, async () => {
  findingCount.textContent = await get("findings").then(
    ({ findings }) => findings.length || "",
    () => "",
  );
});
