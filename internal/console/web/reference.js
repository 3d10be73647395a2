// The API reference: Swagger UI, on the gateway's own OpenAPI document.
import { credential, urlOf } from "./api/client.js";

/** @type {(options: object) => {preauthorizeApiKey(scheme: string, key: string): void}} */
const SwaggerUI = Reflect.get(window, "SwaggerUIBundle");

/**
 * Gives the parameters' fields the labels that a screen reader needs.
 * @param {{React: {createElement: Function}}} system
 */
const accessibility = ({ React: { createElement } }) => ({
  wrapComponents: {
    JsonSchemaForm: (/** @type {unknown} */ Form) => (/** @type {{description: string}} */ props) =>
      createElement("label", { "aria-label": props.description }, createElement(Form, props)),
  },
});

const reference = SwaggerUI({
  plugins: [accessibility],
  dom_id: "#reference",
  url: urlOf({ path: "openapi.yaml" }),
  deepLinking: false, // an operation opened by a link lacks the parameters that its path refers to
  defaultModelsExpandDepth: 0,
  syntaxHighlight: false,
  validatorUrl: null, // it would send the document's address to swagger.io
  onComplete() {
    const token = credential.get();
    if (token) reference.preauthorizeApiKey("bearer", token);
  },
});
