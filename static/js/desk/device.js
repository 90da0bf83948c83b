// What this browser keeps for one person and queue. Storage may be full or turned off.

export function deviceOf({ user, url }) {
  const prefix = `blindbench ${user} ${url} `;
  return {
    get(key) {
      try {
        return JSON.parse(localStorage.getItem(prefix + key));
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        if (value === null) localStorage.removeItem(prefix + key);
        else localStorage.setItem(prefix + key, JSON.stringify(value));
        return true;
      } catch {
        return false;
      }
    },
    keys(start) {
      try {
        return Object.keys(localStorage).filter((key) => key.startsWith(prefix + start)).map((key) => key.slice(prefix.length));
      } catch {
        return [];
      }
    },
  };
}
