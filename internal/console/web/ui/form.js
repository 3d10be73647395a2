// Form fields. Each is named after the API's parameter that it sets, so a form's data is the query.
import { h } from "./dom.js";

/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/** @param {string} label @param {HTMLElement} control @param {string} [style] */
export const field = (label, control, style = "") =>
  h("label", { class: `field ${style}` }, h("span", {}, label), control);

/** @param {Attributes} attributes */
export const input = (attributes) =>
  h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** @param {Record<string, string>} options Labels by value. @param {string | null} [value] @param {string} [name] */
export function select(options, value, name) {
  const choices = Object.entries(options).map(([key, label]) =>
    h("option", { value: key, selected: key === value }, label),
  );
  return h("select", { name }, ...choices);
}

/** Makes fields that start with the values of `params`. @param {URLSearchParams} params */
export function fieldsFrom(params) {
  return {
    /** @param {string} label @param {string} name @param {string} [placeholder] @param {string} [style] */
    text: (label, name, placeholder, style) =>
      field(label, input({ name, placeholder, value: params.get(name) ?? "" }), style),
    /** @param {string} label @param {string} name @param {Record<string, string>} options */
    choice: (label, name, options) => field(label, select(options, params.get(name), name)),
    /** @param {string} label @param {string} name */
    check: (label, name, value = "true") =>
      h(
        "label",
        { class: "check" },
        input({ type: "checkbox", name, value, checked: params.get(name) === value }),
        label,
      ),
  };
}

/** Fields that are folded away unless one of them is set. @param {HTMLElement[]} fields */
export function moreOptions(...fields) {
  const group = h("div", { class: "fields" }, ...fields);
  const open = Boolean(group.querySelector(":checked:not([value='']), input:not([type]):not([value=''])"));
  return h("details", { class: "more", open }, h("summary", {}, "More options"), group);
}

/** The fields that are filled in. The rest are left to the topic's defaults. @param {HTMLFormElement} form */
export function queryOf(form) {
  const entries = Array.from(new FormData(form), ([name, value]) => [name, String(value)]);
  return new URLSearchParams(entries.filter(([, value]) => value !== ""));
}

/** A form that applies itself when a field changes. @param {() => void} apply @param {HTMLElement[]} children */
export function liveForm(apply, ...children) {
  return h("form", { class: "options", onchange: apply, onsubmit: (event) => event.preventDefault() }, ...children);
}

/**
 * Fields for reading and writing through the schema registry, for parts where the operator has not decided.
 * @param {import("../api/topics.js").Topic} topic @param {URLSearchParams} params
 */
export function schemaFields(topic, params) {
  return /** @type {const} */ (["key", "value"])
    .filter((part) => topic[`${part}_format`] !== "schema")
    .map((part) => fieldsFrom(params).check(`Schema for ${part}s`, `${part}.format`, "schema"));
}
