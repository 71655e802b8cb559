import { request } from "../request.js";

const PAUSE = 60;

/**
 * Returns a function to call on each edit. One request is out at a time, and an answer
 * is shown only if nothing was edited meanwhile.
 */
export function following(url, body, show, fail = () => {}, pause = PAUSE) {
  let timer;
  let isOut = false;
  let isStale = false;

  async function send() {
    if (isOut) return;
    [isOut, isStale] = [true, false];
    const finish = await request(url, { json: body(), quiet: true }).then(
      (answer) => () => show(answer),
      (error) => () => fail(error),
    );
    isOut = false;
    if (isStale) follow();
    else finish();
  }

  function follow() {
    isStale = true;
    clearTimeout(timer);
    timer = setTimeout(send, pause);
  }
  return follow;
}
