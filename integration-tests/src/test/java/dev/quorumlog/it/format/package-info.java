/** The promise that every build opens what earlier ones stored, and the archive that tests it. */
package dev.quorumlog.it.format;
