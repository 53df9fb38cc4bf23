/** @deprecated */
export {};
