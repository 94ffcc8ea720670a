# Sets scenes, as root. It is meant for a machine that can be thrown away: it covers /scratch,
# and overwrites RAM disks that are not mounted. A scene that is set already is left alone.
set -e
PATH=$PATH:/usr/sbin:/sbin

# The marks of what is done lie in a tmpfs, so that they last as long as what they stand for.
if [ ! -e /scratch/.set ]; then
    mkdir -p /scratch
    mount -t tmpfs -o size=16m,mode=755 scratch /scratch
    mkdir /scratch/default
    mount -t tmpfs -o size=16m,nr_inodes=4096 default /scratch/default
    : >/scratch/.set
fi

# wait_for PATTERN: sets FOUND to the first path that matches, once a driver has made one.
wait_for() {
    tries=0
    while [ $((tries += 1)) -le 100 ]; do
        for FOUND in $1; do
            [ ! -e "$FOUND" ] || return 0
        done
        sleep 0.1
    done
    echo "$1 did not appear" >&2
    exit 1
}

# mount_twice OPTION...: mounts DISK on FOLDER, and sees that a file outlasts an unmount.
mount_twice() {
    mount "$@" "$DISK" "$FOLDER"
    echo kept >"$FOLDER/kept"
    umount "$FOLDER"
    mount "$@" "$DISK" "$FOLDER"
    read -r content <"$FOLDER/kept"
    [ "$content" = kept ] || { echo "a file changed while its disk was unmounted" >&2 && exit 1; }
    rm -rf "$FOLDER/kept" "$FOLDER/lost+found"
}

# take_disk SCENE MIB: sets DISK to a RAM disk that nothing uses yet.
take_disk() {
    [ -e /sys/block/ram0 ] || modprobe brd rd_size=$(($2 > 64 ? $2 * 1024 : 65536)) 2>/dev/null || :
    number=0
    while [ -e "/scratch/.ram$number" ] || grep -q "^/dev/ram$number " /proc/mounts; do
        number=$((number + 1))
    done
    DISK=/dev/ram$number sectors=0
    [ ! -b "$DISK" ] || read -r sectors <"/sys/block/ram$number/size"
    if [ "$sectors" -lt $(($2 * 2048)) ]; then
        echo "there is no $DISK of $2 MiB (CONFIG_BLK_DEV_RAM, brd.rd_size=$(($2 * 1024)))" >&2
        exit 1
    fi
    : >"/scratch/.ram$number"
    ln -sf "$DISK" "/scratch/$1.disk"
}

# fill_disk START:COUNT...: standard input has those runs of 4 KiB blocks, packed.
fill_disk() {
    base64 -d | gunzip >/scratch/.blocks
    written=0
    for run; do
        dd if=/scratch/.blocks of="$DISK" bs=4096 skip=$written seek="${run%:*}" \
            count="${run#*:}" conv=notrunc status=none
        written=$((written + ${run#*:}))
    done
    : >/scratch/.blocks
}
