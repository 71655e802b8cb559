import "./form.js";
import "./graph.js";
