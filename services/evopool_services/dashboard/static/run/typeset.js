// A formula as MathML that wraps. Browsers break no lines within one <math>, so it is cut into
// several, and whatever is too wide for a line is opened up into its parts.

const MATHML = "http://www.w3.org/1998/Math/MathML";

/** `room` is a line's width, in characters. */
export function typeset(target, mathml, room) {
  const formula = new DOMParser().parseFromString(mathml, "application/xml").documentElement;
  const pieces = [[math("mtext", target), operator("=")], []];
  for (const part of partsOfRow(formula, room)) {
    if (startsWithOperator(part)) pieces.push([]);
    pieces.at(-1).push(part);
  }
  return pieces.map((piece) => math("math", ...piece));
}

function partsOf(node, room) {
  if (widthOf(node) <= room) return [node];
  const [first, second] = node.children;
  switch (node.localName) {
    case "mrow":
      return partsOfRow(node, room);
    case "msqrt":
      return [math("mtext", "√"), ...bracketed(partsOfRow(node, room))];
    case "mfrac":
      return [
        ...bracketed(partsOf(first, room)),
        operator("/"),
        ...bracketed(partsOf(second, room)),
      ];
    case "msup": {
      const base = partsOf(first, room);
      const last = base.pop();
      if (widthOf(second) <= room) return [...base, math("msup", last, second)];
      return [...base, last, math("mtext", "^"), ...bracketed(partsOf(second, room))];
    }
    default:
      return [node];
  }
}

function partsOfRow(row, room) {
  return [...row.children].flatMap((child) => {
    const sign = child.localName === "mo" && child.textContent;
    if (sign === "⋅") return [operator(sign)];
    return ["(", ")", "|"].includes(sign) ? [bracket(sign)] : partsOf(child, room);
  });
}

function widthOf(node) {
  const widths = [...node.children].map(widthOf);
  if (!widths.length) return node.textContent.length + (node.localName === "mo") / 2;
  return node.localName === "mfrac" ? Math.max(...widths) : widths.reduce((a, b) => a + b);
}

function startsWithOperator(part) {
  return (part.localName === "mrow" ? part.firstElementChild : part).matches("[form=infix]");
}

function bracketed(parts) {
  if (parts.length === 1 && parts[0].matches("mi, mn")) return parts;
  return [bracket("("), ...parts, bracket(")")];
}

/** Its partner may be on another line, so it cannot stretch to what they enclose. */
function bracket(sign) {
  const element = math("mtext", sign);
  element.classList.add("bracket");
  return element;
}

function operator(sign) {
  const element = math("mo", sign);
  element.setAttribute("form", "infix");
  return element;
}

function math(tag, ...children) {
  const element = document.createElementNS(MATHML, tag);
  element.append(...children);
  return element;
}
