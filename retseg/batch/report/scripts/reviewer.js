// Who is reviewing: the name that they typed, and a random mark by which their browser is known without one.

import { byId } from "dom.js";
import { recallEverywhere, rememberEverywhere } from "storage.js";

export const randomMark = () => crypto.getRandomValues(new Uint32Array(1))[0].toString(16).padStart(8, "0");

const browser = recallEverywhere("browser") ?? randomMark();
rememberEverywhere("browser", browser);

export const me = () => ({ reviewer: byId("reviewer").value.trim(), browser });

export const sameName = (one, other) => one.reviewer.toLowerCase() === other.reviewer.toLowerCase();

export const isMine = (one) => (one.reviewer ? sameName(one, me()) : one.browser === browser);
