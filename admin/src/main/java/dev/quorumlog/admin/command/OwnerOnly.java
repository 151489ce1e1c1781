package dev.quorumlog.admin.command;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/**
 * Makes the files that hold records or secrets, so that no other user can read them, whatever the
 * umask.
 */
public final class OwnerOnly {
  private static final Set<PosixFilePermission> FILE = PosixFilePermissions.fromString("rw-------");
  private static final Set<PosixFilePermission> DIRECTORY =
      PosixFilePermissions.fromString("rwx------");

  private OwnerOnly() {}

  /** The mode is given at creation: whoever opened the file before a later change could read on. */
  public static FileChannel createFile(Path file) throws IOException {
    return FileChannel.open(
        file, Set.of(CREATE_NEW, WRITE), PosixFilePermissions.asFileAttribute(FILE));
  }

  /** Makes an empty file, unless there is one. */
  public static void touch(Path file) throws IOException {
    FileChannel.open(file, Set.of(CREATE, WRITE), PosixFilePermissions.asFileAttribute(FILE))
        .close();
  }

  public static void write(Path file, byte[] content) throws IOException {
    touch(file);
    Files.write(file, content);
  }

  /** Makes a directory and its missing parents, or closes one that exists to others. */
  public static void createDirectory(Path directory) throws IOException {
    Files.createDirectories(directory, PosixFilePermissions.asFileAttribute(DIRECTORY));
    try {
      Files.setPosixFilePermissions(directory, DIRECTORY);
    } catch (FileSystemException notOurs) {
      // A volume's root may be writable and somebody else's. The files in it are still closed.
    }
  }
}
