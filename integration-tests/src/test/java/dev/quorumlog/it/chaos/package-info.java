/** The programs behind {@code scripts/chaos}. Faults are injected from one thread. */
package dev.quorumlog.it.chaos;
