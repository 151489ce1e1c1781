/** One named test for each kind of fault that docs/testing.md lists. */
package dev.quorumlog.it.failures;
