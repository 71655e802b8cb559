import "./value-field.js";
import "./tables.js";
