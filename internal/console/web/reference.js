// The API reference: Swagger UI, on the gateway's own OpenAPI document.
import { credential, urlOf } from "./api/client.js";

/** @type {(options: object) => {preauthorizeApiKey(scheme: string, key: string): void}} */
const SwaggerUI = Reflect.get(window, "SwaggerUIBundle");

/**
 * Mends two faults for screen readers: a link inside each operation's button, and fields with no label.
 * @param {{React: {createElement: Function}}} system
 */
const accessibility = ({ React: { createElement } }) => ({
  components: {
    DeepLink: (/** @type {{text: string}} */ { text }) => createElement("span", null, text),
  },
  wrapComponents: {
    JsonSchemaForm: (/** @type {unknown} */ Form) => (/** @type {{description: string}} */ props) =>
      createElement("label", { "aria-label": props.description }, createElement(Form, props)),
  },
});

const reference = SwaggerUI({
  plugins: [accessibility],
  dom_id: "#reference",
  url: urlOf({ path: "openapi.yaml" }),
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  syntaxHighlight: false,
  validatorUrl: null, // it would send the document's address to swagger.io
  onComplete() {
    const token = credential.get();
    if (token) reference.preauthorizeApiKey("bearer", token);
  },
});
