// The page at /docs: the OpenAPI schema, laid out for reading.

import { el, table } from "./dom.js";
import "./session.js"; // so that this tab gives up its token as soon as another signs out

const api = await (await fetch("openapi.json")).json();
const calls = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, call]) => ({ path, method, ...call })),
);
const tags = [...new Set(calls.map((call) => call.tags[0]))];
tags.sort((a, b) => (a === "workers") - (b === "workers")); // few readers write a worker
const main = document.querySelector("main");
for (const tag of tags) {
  main.append(section(tag, calls.filter((call) => call.tags[0] === tag).map(describeCall)));
}
main.append(section("objects", Object.entries(api.components.schemas).map(describeObject)));

function section(title, entries) {
  return el("section.card.reference", el("h2", title), entries);
}

function describeCall({ method, path, summary, description, parameters, requestBody, responses }) {
  const answer = Object.entries(responses).find(([status]) => status < 300)?.[1];
  return el(
    "details",
    el("summary", el("code", el("b", method.toUpperCase()), ` ${path}`), el("span.muted", summary)),
    description && el("p", description),
    parameters && [el("h3", "Parameters"), fieldTable(parameters)],
    describeContent("Body", requestBody),
    describeContent("Answer", answer),
  );
}

function describeObject([name, schema]) {
  return el(
    "details",
    el("summary", el("code", name)),
    schema.description && el("p", schema.description),
    fieldsOf(schema),
  );
}

function describeContent(title, { content = {} } = {}) {
  return Object.entries(content).map(([mediaType, { schema = {} }]) =>
    (schema.anyOf ?? schema.oneOf ?? [schema]).map((option, place) => {
      const name = mediaType === "application/json" ? typeOf(option) : mediaType;
      const named = (option.items ?? option).$ref;
      return [
        el("h3", place ? `Or: ${name}` : `${title}: ${name}`),
        named && fieldsOf(api.components.schemas[nameIn(named)]),
      ];
    }),
  );
}

function fieldsOf({ properties = {}, required = [] }) {
  return fieldTable(
    Object.entries(properties).map(([name, schema]) => ({
      name,
      schema,
      required: required.includes(name),
    })),
  );
}

function fieldTable(fields) {
  const meaning = ({ schema, required, in: place }) =>
    [
      place && `In the ${place}.`,
      required && "Required.",
      schema.description,
      "default" in schema && `Default: ${JSON.stringify(schema.default)}.`,
    ]
      .filter(Boolean)
      .join(" ");
  return table(fields, [
    ["Name", (field) => el("code", field.name)],
    ["Type", (field) => typeOf(field.schema)],
    ["Meaning", meaning],
  ]);
}

function typeOf(schema) {
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return options.map(typeOf).join(" or ");
  if (schema.$ref) return nameIn(schema.$ref);
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" or ");
  return schema.items ? `list of ${typeOf(schema.items)}` : (schema.type ?? "object");
}

function nameIn(reference) {
  return reference.split("/").pop();
}
