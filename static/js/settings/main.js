import "./draft-form.js";
import "./submit.js";
import "./trigger.js";
import "./upstreams.js";
import "./variables.js";
