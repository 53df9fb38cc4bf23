export { chatsBehind, findCurrentChat, noteSuccessor } from "../store/chat-notes.ts";
