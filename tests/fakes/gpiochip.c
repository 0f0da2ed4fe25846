/* The kernel's side of the GPIO character device, for the real libgpiod to talk to.
 *
 * A chip is a text file: its label, then the name of each line. Beside it, line N has
 *   CHIP-N.levels  every level that the wire has had, as the characters 0 and 1
 *   CHIP-N.flags   the flags of its last request
 *   CHIP-N.edges   a pipe of edge events, which is locked while the line is requested
 *   CHIP-N.broken  if it exists, setting the line fails
 * A released output keeps its level, as on a Pi. A Tegra ignores pulls.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/gpio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST 512
#define FAIL(code) (errno = (code), -1)

static struct line {
    char stem[LONGEST];
    __u64 flags;
} requests[1024]; /* by file descriptor */

static int open_part(const struct line *line, const char *part, int flags)
{
    char path[LONGEST + 16];
    sprintf(path, "%s.%s", line->stem, part);
    return openat(AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

/* -1 if nothing has driven or pulled it yet. */
static int level(const struct line *line)
{
    char last;
    int file = open_part(line, "levels", O_RDONLY | O_CREAT);
    int found = pread(file, &last, 1, lseek(file, 0, SEEK_END) - 1) == 1;
    close(file);
    return found ? last - '0' : -1;
}

static void drive(const struct line *line, int high)
{
    if (level(line) != high) {
        int file = open_part(line, "levels", O_WRONLY | O_APPEND);
        write(file, high ? "1" : "0", 1);
        close(file);
    }
}

static int inverted(const struct line *line)
{
    return !!(line->flags & GPIO_V2_LINE_FLAG_ACTIVE_LOW);
}

/* Copies out one row of the chip's file, and returns the number of its lines. */
static int chip_row(int chip, unsigned wanted, char *out)
{
    char text[4096] = "", *rest = text, *row;
    unsigned count = 0;
    pread(chip, text, sizeof text - 1, 0);
    while ((row = strsep(&rest, "\n")))
        if (count++ == wanted)
            snprintf(out, GPIO_MAX_NAME_SIZE, "%s", row);
    return count - 1;
}

static int request_line(int chip, struct gpio_v2_line_request *request)
{
    struct line line = {.flags = request->config.flags};
    char link[32], path[LONGEST - 16] = "", label[GPIO_MAX_NAME_SIZE];
    int output = !!(line.flags & GPIO_V2_LINE_FLAG_OUTPUT), value = 0;
    if (request->num_lines != 1 || (output && line.flags & GPIO_V2_LINE_FLAG_EDGE_RISING))
        return FAIL(EINVAL);
    for (unsigned n = 0; n < request->config.num_attrs; n++) {
        struct gpio_v2_line_config_attribute *given = &request->config.attrs[n];
        if (given->attr.id != GPIO_V2_LINE_ATTR_ID_OUTPUT_VALUES)
            return FAIL(EINVAL);
        value = given->attr.values & given->mask & 1;
    }
    sprintf(link, "/proc/self/fd/%d", chip);
    readlink(link, path, sizeof path - 1);
    strrchr(path, '/')[1] = 'G'; /* so that the line's files do not pass for chips */
    sprintf(line.stem, "%s-%u", path, request->offsets[0]);

    char edges[LONGEST + 16];
    sprintf(edges, "%s.edges", line.stem);
    mkfifo(edges, 0600);
    int held = open_part(&line, "edges", O_RDWR);
    if (flock(held, LOCK_EX | LOCK_NB))
        return close(held), FAIL(EBUSY);
    int flags = open_part(&line, "flags", O_WRONLY | O_CREAT);
    write(flags, &line.flags, sizeof line.flags);
    close(flags);

    chip_row(chip, 0, label);
    if (output)
        drive(&line, value ^ inverted(&line));
    else if (level(&line) < 0)
        drive(&line, line.flags & GPIO_V2_LINE_FLAG_BIAS_PULL_UP && !strstr(label, "tegra"));
    requests[request->fd = held] = line;
    return 0;
}

static int set_line(const struct line *line, const struct gpio_v2_line_values *values)
{
    int broken = open_part(line, "broken", O_RDONLY);
    if (broken >= 0)
        return close(broken), FAIL(EIO);
    if (!(line->flags & GPIO_V2_LINE_FLAG_OUTPUT))
        return FAIL(EPERM);
    if (!(values->mask & 1))
        return FAIL(EINVAL);
    drive(line, (values->bits & 1) ^ inverted(line));
    return 0;
}

/* As in the kernel, a request has 32 bits. */
int ioctl(int file, unsigned request, void *data)
{
    struct gpiochip_info *chip = data;
    struct gpio_v2_line_info *info = data;
    struct gpio_v2_line_values *values = data;
    switch (request) {
    case GPIO_GET_CHIPINFO_IOCTL:
        strcpy(chip->name, "gpiochip");
        chip->lines = chip_row(file, 0, chip->label);
        return 0;
    case GPIO_V2_GET_LINEINFO_IOCTL:
        info->flags = GPIO_V2_LINE_FLAG_INPUT;
        return info->offset < chip_row(file, info->offset + 1, info->name) ? 0 : FAIL(EINVAL);
    case GPIO_V2_GET_LINE_IOCTL:
        return request_line(file, data);
    case GPIO_V2_LINE_SET_VALUES_IOCTL:
        return set_line(&requests[file], values);
    case GPIO_V2_LINE_GET_VALUES_IOCTL:
        values->bits = level(&requests[file]) ^ inverted(&requests[file]);
        return 0;
    }
    return FAIL(ENOTTY);
}

/* libgpiod opens only a character device that sysfs lists under the GPIO bus. */

int stat(const char *path, struct stat *found)
{
    int result = fstatat(AT_FDCWD, path, found, 0);
    found->st_mode = (found->st_mode & ~S_IFMT) | S_IFCHR;
    return result;
}

int __xstat(int version, const char *path, struct stat *found)
{
    return stat(path, found);
}

char *realpath(const char *path, char *unused)
{
    return strstr(path, "/sys/dev/char/") ? strdup("/sys/bus/gpio") : canonicalize_file_name(path);
}

/* A mode of 0 refuses root too. */
int open(const char *path, int flags, ...)
{
    struct stat found;
    if (!stat(path, &found) && !(found.st_mode & 0777))
        return FAIL(EACCES);
    return openat(AT_FDCWD, path, flags);
}
