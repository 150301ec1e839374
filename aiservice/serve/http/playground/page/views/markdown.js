// Markdown as elements. markdown-it reads it, and its tokens are drawn one by one, so no text is ever parsed as HTML.

import MarkdownIt from "../vendor/markdown-it.js";
import { h, memo, scrolling } from "./elements.js";

const reader = new MarkdownIt({ html: false, linkify: true, breaks: true });
reader.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // Or `setup.py` would be a site.

/** The marks that the library counts as citations: `[1]`, `[1, 3]`, `[1-3]`, `[^1]` and `[source 1]`. */
const CITATION = /([[【]\^?(?:sources? )?\d[\d\s,;，–-]{0,99}[\]】])/i;

export const isWebLink = (url) => typeof url === "string" && /^(https?:\/\/|mailto:)/i.test(url);
export const link = (href, ...content) =>
  isWebLink(href) ? h("a", { href, target: "_blank", rel: "noopener noreferrer" }, ...content) : h("span", ...content);

/** `cite` gives the element for the source of a number, of which there are `sourceCount`. */
export function markdown(text, sourceCount = 0, cite = null) {
  const withCitations = (prose) =>
    prose.split(CITATION).map((piece, index) => {
      const numbers = index % 2 ? numbersIn(piece, sourceCount) : [];
      return numbers.length ? numbers.map(cite) : piece;
    });
  return memo([text, sourceCount], () => h("div.prose", drawn(reader.parse(text, {}), withCitations)));
}

function numbersIn(mark, highest) {
  const ranges = [...mark.matchAll(/(\d+)(?:\s*[–-]\s*(\d+))?/g)].map(([, first, last]) => [
    Number(first),
    Number(last ?? first),
  ]);
  if (ranges.some(([first, last]) => first < 1 || last > highest)) return [];
  return ranges.flatMap(([first, last]) => Array.from({ length: last - first + 1 }, (_, index) => first + index));
}

function drawn(tokens, withCitations) {
  const open = [{ children: [] }];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, children: [] });
    } else if (token.nesting === -1) {
      const closed = open.pop();
      open.at(-1).children.push(container(closed.token, closed.children));
    } else {
      open.at(-1).children.push(leaf(token, open.some((each) => each.token?.tag === "a") ? String : withCitations));
    }
  }
  return open[0].children;
}

function container(token, children) {
  if (token.hidden) return children;
  if (token.tag === "a") return link(token.attrGet("href"), children);
  if (token.tag === "table") return scrolling("Table", h("table", children));
  if (/^h\d$/.test(token.tag)) return h(`p.heading.${token.tag}`, children); // They are no headings of the page.
  return h(token.tag, { start: token.attrGet("start"), class: token.attrGet("style")?.split(":")[1] }, children);
}

function leaf(token, withCitations) {
  switch (token.type) {
    case "inline":
      return drawn(token.children, withCitations);
    case "code_inline":
      return h("code", token.content);
    case "fence":
    case "code_block":
      return h("pre", h("code", token.content));
    case "softbreak":
    case "hardbreak":
    case "hr":
      return h(token.tag);
    case "image": // Loading it would tell its host whatever the model put into the address.
      return link(token.attrGet("src"), token.content || "An image");
    default:
      return withCitations(token.content);
  }
}
