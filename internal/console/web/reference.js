// The API reference: Swagger UI, on the gateway's own OpenAPI document.
import { credential, urlOf } from "./api/client.js";

/** @type {(options: object) => {preauthorizeApiKey(scheme: string, key: string): void}} */
const SwaggerUI = Reflect.get(window, "SwaggerUIBundle");

const reference = SwaggerUI({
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
