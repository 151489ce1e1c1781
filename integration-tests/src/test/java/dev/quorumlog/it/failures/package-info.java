/** One named test for each kind of fault that docs/internals/testing.md lists. */
package dev.quorumlog.it.failures;
