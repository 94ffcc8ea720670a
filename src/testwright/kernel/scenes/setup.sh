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
