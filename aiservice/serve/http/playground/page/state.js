// All that the page knows. Views are functions of this, and every change to it is followed by `redraw`.

const STORED_AS = `playground ${location.pathname}`;
const MOST_DRAFTS = 200;

/** What outlasts a reload of the tab. */
const kept = () => ({
  token: null,
  /** Whose the next two are. */
  scope: null,
  /** What has been typed into each form, by the form's key. */
  drafts: {},
  /** By conversation, the messages that were sent and that it does not have yet. */
  sent: {},
});

/** What came from the server, or belongs to one caller. */
const known = () => ({
  /** The app's methods and what this caller may do, once signed in. */
  about: null,
  /** Answers to reading requests: see `fetched`. */
  fetched: new Map(),
  /** By run id, what its events have said: see `followed`. */
  replies: new Map(),
  /** The runs that wait for a person, once that is known. */
  waiting: null,
  /** By form, what is wrong with each field. */
  problems: {},
  /** By approval or question, "sending" or "sent". */
  answers: {},
  /** By method, how many pages of its conversations are listed. */
  pages: {},
  /** The methods that are called without storing their steps, because some cannot be stored. */
  unstorable: {},
  /** The memory id that each method's next conversation will have. */
  freshIds: {},
  dialog: null,
});

export const state = {
  ...kept(),
  ...known(),
  ...restored(),
  /** The view that is shown, as in the address bar. */
  address: null,
  /** Why the sign-in form is shown, if it is. */
  signIn: null,
  isOffline: false,
  isMenuOpen: false,
  toast: "",
  /** A selector for what gets the focus as soon as it is there. */
  focus: null,
};

function restored() {
  try {
    return JSON.parse(sessionStorage.getItem(STORED_AS));
  } catch {
    return null;
  }
}

/** Passwords are left out, and so are files if there is no room for them. */
export function persist() {
  for (const key of Object.keys(state.drafts).slice(0, -MOST_DRAFTS)) delete state.drafts[key];
  const own = Object.fromEntries(Object.keys(kept()).map((name) => [name, state[name]]));
  for (const isLeftOut of [(value) => value?.$secret, (value) => value?.$secret || value?.base64]) {
    try {
      const text = JSON.stringify(own, (_, value) => (isLeftOut(value) ? undefined : value));
      return sessionStorage.setItem(STORED_AS, text);
    } catch {
      continue;
    }
  }
}

/** Nothing of one caller may be shown to the next. */
export function begin(about) {
  const scope = JSON.stringify(about?.scope ?? null);
  for (const reply of state.replies.values()) reply.reading?.abort();
  Object.assign(state, known(), scope === state.scope ? {} : { drafts: {}, sent: {} }, { about, scope });
  persist();
}

let draw;
let isDue = false;

export function drawWith(view) {
  draw = view;
}

export function redraw(changes) {
  Object.assign(state, changes);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    draw();
  });
}

export function toast(text) {
  redraw({ toast: text });
  setTimeout(() => state.toast === text && redraw({ toast: "" }), 5000);
}

export const methodNamed = (name) => state.about.methods.find((method) => method.name === name);
export const isRevealed = (detail) => state.about.reveal.includes(detail);
