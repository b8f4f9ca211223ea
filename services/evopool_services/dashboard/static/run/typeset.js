// A formula as MathML, in pieces that can wrap: browsers break no lines within one <math>.

const MATHML = "http://www.w3.org/1998/Math/MathML";

export function typeset(target, mathml) {
  const terms = new DOMParser().parseFromString(mathml, "application/xml").documentElement.children;
  const left = [math("mtext", target), math("mo", "=")];
  return [left, ...[...terms].map((term) => [term])].map((piece) => math("math", ...piece));
}

function math(tag, ...children) {
  const element = document.createElementNS(MATHML, tag);
  element.append(...children);
  return element;
}
