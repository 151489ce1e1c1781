/** What every command shares: its options, its terminal, its errors and its tables. */
@NullMarked
package dev.quorumlog.admin.command;

import org.jspecify.annotations.NullMarked;
