// Runs the trace processor's web worker in the current folder: requests on stdin, replies on stdout.
const fs = require("node:fs");
const vm = require("node:vm");

Object.assign(globalThis, {
  self: globalThis,
  WorkerGlobalScope: class {},
  location: { href: "file:///worker" },
  XMLHttpRequest: class {
    open(_, name) {
      this.response = fs.readFileSync(name);
    }
    send() {}
  },
});
const replies = [];
const port = { postMessage: (bytes) => replies.push(bytes) };
const { stdout } = process;
console.log = console.error;
// It takes itself for a web worker only where Node's own global is absent.
vm.runInThisContext(`(process => { ${fs.readFileSync("engine_bundle.js", "utf8")}\n})`)();
self.onmessage({ data: port });
setImmediate(() => {
  port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) });
  stdout.write(Buffer.concat(replies));
});
