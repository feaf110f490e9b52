// Makes V8 collect garbage, optimise, deoptimise, throw and call back while its C++ is traced.
const crypto = require("crypto"), zlib = require("zlib");

function add(a, b) { return a + b; }

let sum = 0, kept = [];
for (let i = 0; i < 200000; i++) {
  sum = add(sum, i) % 1000003;
  kept.push({ i, text: "n" + i % 100 });
  if (kept.length > 5000) kept = [];
}
console.log(sum, add("a", "b"));
for (let i = 0; i < 7; i++) {
  gc();
  try { JSON.parse("{" + i); } catch (error) { console.log(error.name, error.stack.split("\n").length); }
}
console.log(JSON.stringify([{ toJSON() { gc(); return 1; } }]), "aXbX".replace(/X/g, () => (gc(), "-")));
try { (function deep() { deep(); })(); } catch (error) { console.log(error.name); }

const key = Buffer.alloc(32, 1), cipher = crypto.createCipheriv("aes-256-gcm", key, key.subarray(20));
const packed = zlib.gzipSync(cipher.update(Buffer.alloc(4096, 2)));
console.log(crypto.createHash("sha3-256").update(zlib.gunzipSync(packed)).digest("hex"));
const curve = crypto.createECDH("prime256v1");
curve.setPrivateKey(key);
console.log(curve.getPublicKey("hex"));
setTimeout(() => require("fs").promises.stat("/").then(found => console.log(found.isDirectory())), 1);
