/*
 * Loaded into a broker with LD_PRELOAD, this puts its disk and wall clock under a test's control.
 *
 * FAULT_CONTROL names a file that both sides map (see Machine.java). FAULT_DISK names the directory
 * that stands for the disk; other files are left alone.
 *
 * Each successful sync notes on the file itself, in extended attributes, what is now durable: its
 * length and, for a small file that may be changed through a mapping, its bytes. What a write
 * replaces goes to an undo log until the next sync. A power loss is then a SIGKILL, after which the
 * test puts every file back as it was when last synced.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define SMALL_FILE_BYTES 2048

/* The order is that of Machine.Dial. */
struct control {
  _Atomic int64_t syncs_to_fail;
  _Atomic int64_t syncs_hang;
  _Atomic int64_t sync_delay_millis;
  _Atomic int64_t space_limited;
  _Atomic int64_t free_bytes;
  _Atomic int64_t clock_step_seconds;
  _Atomic int64_t failed_syncs;
  _Atomic int64_t retried_syncs;
  _Atomic int64_t hung_syncs;
  _Atomic int64_t undo_logs;
};

static struct control no_faults;
static struct control *control = &no_faults;
static const char *disk;
static _Atomic ino_t failed_inode;
static pthread_mutex_t marking = PTHREAD_MUTEX_INITIALIZER;

/* Declares `real`, the C library's own version of a function. */
#define REAL(name)                     \
  static __typeof__(name) *real;       \
  if (!real) {                         \
    real = dlsym(RTLD_NEXT, #name);    \
  }

__attribute__((constructor)) static void attach(void) {
  const char *path = getenv("FAULT_CONTROL");
  disk = getenv("FAULT_DISK");
  int fd = path && disk ? open(path, O_RDWR) : -1;
  control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (control == MAP_FAILED) {
    perror("FAULT_CONTROL");
    abort();
  }
  close(fd);
}

static bool path_on_disk(const char *path) {
  return disk && strncmp(path, disk, strlen(disk)) == 0;
}

static void link_of(int fd, char link[static 32]) { snprintf(link, 32, "/proc/self/fd/%d", fd); }

static bool on_disk(int fd) {
  char link[32];
  char path[PATH_MAX] = "";
  link_of(fd, link);
  return readlink(link, path, sizeof path - 1) > 0 && path_on_disk(path);
}

/* ---- Syncs ---- */

static void mark(int fd, const char *name, const void *value, size_t size) {
  /* A lost mark would pass for a lost record, so it must not go unnoticed. */
  if (fsetxattr(fd, name, value, size, 0) != 0) {
    perror("The test's directory takes no extended attributes");
    abort();
  }
}

static ssize_t read_at(int fd, void *bytes, size_t size, off_t offset) {
  char link[32];
  link_of(fd, link);
  int reader = open(link, O_RDONLY); /* fd itself may be write-only */
  ssize_t got = pread(reader, bytes, size, offset);
  close(reader);
  return got > 0 ? got : 0;
}

/* Opens a file's undo log, or gives -1. Its number is an attribute, so it follows a rename. */
static int open_undo(int fd, int create) {
  int64_t number;
  if (fgetxattr(fd, "user.undo", &number, sizeof number) != sizeof number) {
    if (!create) {
      return -1;
    }
    number = ++control->undo_logs;
    mark(fd, "user.undo", &number, sizeof number);
  }
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s.undo-%lld", getenv("FAULT_CONTROL"), (long long)number);
  return open(path, O_WRONLY | O_APPEND | create, 0600);
}

static void clear_undo(int fd) {
  int undo = open_undo(fd, 0);
  if (undo >= 0 && (ftruncate(undo, 0) != 0 || close(undo) != 0)) {
    abort();
  }
}

static bool injected_sync_failure(ino_t inode) {
  if (control->syncs_hang) {
    control->hung_syncs++;
    while (control->syncs_hang) {
      usleep(5000);
    }
  }
  if (control->sync_delay_millis > 0) {
    usleep(control->sync_delay_millis * 1000);
  }
  if (inode == failed_inode) {
    control->retried_syncs++;
  }
  if (control->syncs_to_fail <= 0) {
    return false;
  }
  control->syncs_to_fail--;
  control->failed_syncs++;
  failed_inode = inode;
  return true;
}

static int sync_file(int fd, int (*real)(int)) {
  struct stat before;
  if (!on_disk(fd) || fstat(fd, &before) != 0 || !S_ISREG(before.st_mode)) {
    return real(fd);
  }
  char image[SMALL_FILE_BYTES];
  ssize_t image_size = before.st_size <= SMALL_FILE_BYTES ? read_at(fd, image, sizeof image, 0) : 0;
  if (injected_sync_failure(before.st_ino)) {
    errno = EIO;
    return -1;
  }
  if (real(fd) != 0) {
    return -1;
  }
  pthread_mutex_lock(&marking);
  int64_t length = before.st_size;
  int64_t marked = 0;
  struct stat now;
  fgetxattr(fd, "user.synced.length", &marked, sizeof marked);
  /* Of two syncs at once, the one that began earlier may end later. */
  bool overtaken = marked > length && fstat(fd, &now) == 0 && now.st_size >= marked;
  if (!overtaken) {
    clear_undo(fd);
    mark(fd, "user.synced.image", image, image_size > 0 ? image_size : 0);
    mark(fd, "user.synced.length", &length, sizeof length);
  }
  pthread_mutex_unlock(&marking);
  return 0;
}

int fsync(int fd) {
  REAL(fsync);
  return sync_file(fd, real);
}

int fdatasync(int fd) {
  REAL(fdatasync);
  return sync_file(fd, real);
}

/* ---- Writes ---- */

/* Saves the bytes that a write is about to replace, as an offset, a length and the bytes. */
static void save_old_bytes(int fd, int64_t offset, int64_t size) {
  int64_t *record = malloc(2 * sizeof *record + size);
  record[0] = offset;
  record[1] = read_at(fd, record + 2, size, offset);
  pthread_mutex_lock(&marking);
  int undo = open_undo(fd, O_CREAT);
  struct iovec whole = {record, 2 * sizeof *record + record[1]};
  if (writev(undo, &whole, 1) != (ssize_t)whole.iov_len) {
    abort();
  }
  close(undo);
  pthread_mutex_unlock(&marking);
  free(record);
}

/* Says whether there is room for a write, and prepares for it. -1 is the file's own position. */
static bool admit(int fd, off64_t offset, size_t size) {
  struct stat file;
  if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) || !on_disk(fd)) {
    return true;
  }
  if (offset < 0) {
    offset = fcntl(fd, F_GETFL) & O_APPEND ? file.st_size : lseek64(fd, 0, SEEK_CUR);
  }
  int64_t growth = offset + (int64_t)size - file.st_size;
  if (control->space_limited && growth > 0) {
    if (growth > control->free_bytes) {
      errno = ENOSPC;
      return false;
    }
    control->free_bytes -= growth;
  }
  if (offset < file.st_size) {
    save_old_bytes(fd, offset, size);
  }
  return true;
}

ssize_t write(int fd, const void *bytes, size_t size) {
  REAL(write);
  return admit(fd, -1, size) ? real(fd, bytes, size) : -1;
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset) {
  REAL(pwrite);
  return admit(fd, offset, size) ? real(fd, bytes, size, offset) : -1;
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) {
  REAL(pwrite64);
  return admit(fd, offset, size) ? real(fd, bytes, size, offset) : -1;
}

/* ---- Space ---- */

int unlink(const char *path) {
  REAL(unlink);
  struct stat file;
  bool counted = control->space_limited && path_on_disk(path) && stat(path, &file) == 0;
  int result = real(path);
  if (counted && result == 0 && file.st_nlink == 1) {
    control->free_bytes += file.st_size;
  }
  return result;
}

int ftruncate64(int fd, off64_t size) {
  REAL(ftruncate64);
  struct stat file;
  bool counted = control->space_limited && on_disk(fd) && fstat(fd, &file) == 0;
  int result = real(fd, size);
  if (counted && result == 0 && size < file.st_size) {
    control->free_bytes += file.st_size - size;
  }
  return result;
}

int statvfs(const char *path, struct statvfs *out) {
  REAL(statvfs);
  int result = real(path, out);
  if (result == 0 && control->space_limited && path_on_disk(path)) {
    out->f_bavail = out->f_bfree = control->free_bytes / out->f_frsize;
  }
  return result;
}

int statvfs64(const char *path, struct statvfs64 *out) {
  REAL(statvfs64);
  int result = real(path, out);
  if (result == 0 && control->space_limited && path_on_disk(path)) {
    out->f_bavail = out->f_bfree = control->free_bytes / out->f_frsize;
  }
  return result;
}

/* ---- The wall clock ---- */

int clock_gettime(clockid_t clock, struct timespec *out) {
  REAL(clock_gettime);
  int result = real(clock, out);
  if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
    out->tv_sec += control->clock_step_seconds;
  }
  return result;
}

int gettimeofday(struct timeval *restrict out, void *restrict zone) {
  REAL(gettimeofday);
  int result = real(out, zone);
  if (result == 0) {
    out->tv_sec += control->clock_step_seconds;
  }
  return result;
}

time_t time(time_t *out) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (out) {
    *out = now.tv_sec;
  }
  return now.tv_sec;
}

/* The kernel's clock has not moved, so a wall-clock deadline is put back into its terms. */
int pthread_cond_timedwait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex,
                           const struct timespec *restrict deadline) {
  static __typeof__(pthread_cond_timedwait) *real;
  if (!real) {
    /* On x86-64, plain dlsym may find a version for an older layout of pthread_cond_t. */
    void *current = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
    real = current ? current : dlsym(RTLD_NEXT, "pthread_cond_timedwait");
  }
  struct timespec unstepped = *deadline;
  bool is_wall_clock = deadline->tv_sec > 1000000000; /* no machine has been up for 31 years */
  if (is_wall_clock) {
    unstepped.tv_sec -= control->clock_step_seconds;
  }
  return real(condition, mutex, &unstepped);
}
