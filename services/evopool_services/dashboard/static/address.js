// What a view keeps in the address, as in `#/runs/ID?size=20`, so that Back and reloading keep it.

export function addressPath() {
  return location.hash.split("?")[0];
}

export function fromAddress() {
  return new URLSearchParams(location.hash.slice(addressPath().length));
}

/** Empty values are left out. It adds no step to the history. */
export function keepInAddress(values) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
  history.replaceState(null, "", `${addressPath() || "#/"}${query && "?"}${query}`);
}
