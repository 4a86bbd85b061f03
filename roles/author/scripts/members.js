// Those of the given names that window.__bench lacks, or null if there is no such object.
(names) => (window.__bench == null ? null : names.filter((name) => window.__bench[name] === undefined))
