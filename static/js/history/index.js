import "./elapsed.js";
import "./instance.js";
import "./live.js";
import "./log.js";
import "./output.js";
import "./results.js";
import "./stories.js";
import "./tables.js";
