/** Fill in an address that the server reversed with 0 for its id. */
export const withId = (url, id) => url.replace(/^(.*)\/0\//, `$1/${id}/`);
