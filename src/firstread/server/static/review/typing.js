// The intervals by which each view tells a shortcut from text that is typed outside a field.

// A shortcut that changes anything waits this long, in case it is the first letter of a word.
export const HOLD_MILLISECONDS = 300;
// If text follows an answer's key within this time, that key was the start of a slowly typed word.
export const SLOW_TYPING_MILLISECONDS = 600;
// Once text is recognized, it continues until a pause of this length.
export const PAUSE_MILLISECONDS = 1000;
