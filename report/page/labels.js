// Chart.js plugins that write each name beside its point or line, so that no chart relies on colour.

const LABEL_HEIGHT = 13;
const LONGEST_LABEL = 32;
const MOST_LABELS = 100;
const NARROWEST_PLOT = 360; // in pixels, with its axis
const shortened = (text) => (text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text);
const labelFont = (bold) => `${bold ? 700 : 400} 12px system-ui, sans-serif`;

function overlaps(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

function drawLeader(context, from, to, colour) {
  context.strokeStyle = colour;
  context.lineWidth = 0.6;
  context.beginPath();
  context.moveTo(from.x, from.y);
  context.lineTo(to.x, to.y);
  context.stroke();
}

function drawLabel(context, text, x, y, colour) {
  context.textBaseline = "middle";
  context.strokeStyle = themeColour("panel");
  context.lineWidth = 3;
  context.lineJoin = "round";
  context.strokeText(text, x, y);
  context.fillStyle = colour;
  context.fillText(text, x, y);
}

const boxAround = ({ x, y }, margin) => ({ left: x - margin, right: x + margin, top: y - margin, bottom: y + margin });

/** Small boxes along the line from a point to its label. */
function trail(from, to) {
  const along = (share) => ({ x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y) });
  return [0.3, 0.45, 0.6, 0.75, 0.9].map((share) => boxAround(along(share), 0));
}

/** Every place around a point for a label of this width, the nearest first. */
function placesAround(point, width) {
  return [9, 17, 26, 38, 52, 70].flatMap((distance) =>
    [180, 0, -90, 90, -150, 150, -30, 30, -120, 120, -60, 60].map((degrees) => {
      const [across, down] = [Math.cos, Math.sin].map((wave) => wave((degrees * Math.PI) / 180));
      const anchor = { x: point.x + across * distance, y: point.y + down * distance };
      const left = anchor.x - (Math.abs(across) < 0.1 ? width / 2 : across < 0 ? width : 0);
      const top = anchor.y - (LABEL_HEIGHT / 2) * (1 - down);
      const box = { left, top, right: left + width, bottom: top + LABEL_HEIGHT };
      return { box, anchor, leader: distance > 9 ? trail(point, anchor) : [] };
    }),
  );
}

/** The stretches of the frontier's staircase, which would strike a name out. */
function stairs(corners) {
  return corners.slice(1).flatMap((to, index) => {
    const from = corners[index];
    return [
      { left: from.x, right: to.x, top: from.y, bottom: from.y },
      { left: to.x, right: to.x, top: to.y, bottom: from.y },
    ];
  });
}

const distanceTo = (box, { x, y }) =>
  Math.hypot(Math.max(box.left - x, 0, x - box.right), Math.max(box.top - y, 0, y - box.bottom));

/** Whether a reader will take the label for this mark's: a line leads to it, or no other mark is nearly as close. */
function isUnmistakable({ box, leader }, mark, marks) {
  const reach = distanceTo(box, mark) + 4;
  return leader.length > 0 || marks.every((other) => other === mark || !other.row || distanceTo(box, other) > reach);
}

/** Whether two names on one side of a column of marks would read in the opposite order of their marks. */
function areSwapped(a, b) {
  const sideOf = ({ anchor, mark }) => Math.sign(Math.round(anchor.x - mark.x));
  const below = a.mark.y - b.mark.y;
  const areNeighbours = Math.abs(a.mark.x - b.mark.x) < 12 && sideOf(a) === sideOf(b);
  return areNeighbours && Math.abs(below) > 1 && below * (a.box.top - b.box.top) < 0;
}

/**
 * The groups of three or more marks that stand close above each other, each from the top down. A group takes in the
 * lone marks just beside it, which would otherwise stand between it and its names.
 */
function crowdsOf(marks) {
  const crowds = [];
  for (const mark of marks.toSorted((a, b) => a.y - b.y)) {
    const isBelow = (above) => Math.abs(mark.x - above.x) < 6 && mark.y - above.y < 2 * LABEL_HEIGHT;
    const crowd = crowds.find((others) => isBelow(others.at(-1)));
    if (crowd) crowd.push(mark);
    else crowds.push([mark]);
  }
  const large = crowds.filter((crowd) => crowd.length > 2);
  const isBeside = (mark, crowd) =>
    Math.abs(mark.x - crowd[0].x) < 48 && crowd.some(({ y }) => Math.abs(mark.y - y) < LABEL_HEIGHT);
  for (const mark of crowds.filter((crowd) => crowd.length <= 2).flat()) {
    large.find((crowd) => isBeside(mark, crowd))?.push(mark);
  }
  return large.map((crowd) => crowd.sort((a, b) => a.y - b.y));
}

/** Every way to list a crowd's names beside it, in the order of its marks, the nearest first. */
function listsBeside(crowd, widthOf, area) {
  const inner = { top: area.top + LABEL_HEIGHT / 2, bottom: area.bottom - LABEL_HEIGHT / 2 - 1 };
  const [leftmost, rightmost] = rangeOf(crowd.map((mark) => mark.x));
  const listAt = (offset, drop) => {
    const heights = spreadApart(
      crowd.map((mark) => mark.y + drop),
      LABEL_HEIGHT + 1,
      inner,
    );
    return crowd.map((mark, index) => {
      const anchor = { x: (offset < 0 ? leftmost : rightmost) + offset, y: heights[index] };
      const left = offset < 0 ? anchor.x - widthOf(mark) - 2 : anchor.x + 2;
      const top = anchor.y - LABEL_HEIGHT / 2;
      const box = { left, top, right: left + widthOf(mark), bottom: top + LABEL_HEIGHT };
      return { mark, box, anchor, leader: trail(mark, anchor) };
    });
  };
  const drops = [0, 8, -8, 16, -16, 24, 32, 40, 48, 56, 64];
  return drops.flatMap((drop) => [-28, 28, -48, 48].map((offset) => listAt(offset, drop)));
}

/** Whether a label's leader runs through another mark, and so seems to end there. Marks on its own cannot be avoided. */
function isLedAstray({ mark, anchor }, marks) {
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  const detourBy = (other) => distance(mark, other) + distance(other, anchor) - distance(mark, anchor);
  return marks.some((other) => distance(mark, other) > 8 && detourBy(other) < 0.8);
}

/**
 * Names the points: first the crowds, then the user's own and then the frontier's. It leaves each name with its
 * place in `chart.placedLabels`, and those that found no room in `chart.unnamedMarks`.
 */
const pointLabels = {
  id: "pointLabels",
  afterDatasetsDraw(chart) {
    const { ctx: context, chartArea: area } = chart;
    const marks = chart.data.datasets.flatMap((dataset, index) =>
      chart
        .getDatasetMeta(index)
        .data.map(({ x, y }, at) => ({ ...dataset.data[at], x, y, colour: dataset.borderColor })),
    );
    const urgency = (mark) => 2 * (mark.row.origin === "user") + mark.onFrontier;
    // A mark near a side or the floor has the fewest places for its name, so it chooses before those further in.
    const inset = (mark) => Math.min(mark.x - area.left, area.right - mark.x, area.bottom - mark.y);
    const named = marks.filter((mark) => mark.row).sort((a, b) => urgency(b) - urgency(a) || inset(a) - inset(b));
    const lines = stairs(marks.filter((mark) => !mark.row));
    const taken = marks.map((mark) => boxAround(mark, 6));
    const labels = [];
    const hits = (box, others) => others.some((other) => overlaps(box, other));
    const isFree = ({ box, leader }) =>
      box.left > area.left &&
      box.right < chart.width &&
      box.top > 0 &&
      box.bottom < area.bottom &&
      !hits(box, taken) &&
      !hits(box, labels) &&
      !leader.some((step) => hits(step, labels));
    chart.placedLabels = [];
    chart.unnamedMarks = named.slice(MOST_LABELS).map((mark) => mark.name);
    context.save();
    const widthOf = (mark) => {
      context.font = labelFont(mark.onFrontier);
      return context.measureText(shortened(mark.name)).width;
    };
    const write = ({ mark, box, anchor, leader }) => {
      chart.placedLabels.push({ mark, box, anchor, leader });
      labels.push({ ...box, left: box.left - 4, right: box.right + 4 });
      taken.push(...leader);
      if (leader.length > 0) drawLeader(context, mark, anchor, mark.colour);
      context.font = labelFont(mark.onFrontier);
      drawLabel(context, shortened(mark.name), box.left, box.top + LABEL_HEIGHT / 2, mark.colour);
    };
    for (const crowd of crowdsOf(named.slice(0, MOST_LABELS))) {
      const lists = listsBeside(crowd, widthOf, area).filter((list) => list.every(isFree));
      const clear = lists.filter((list) => !list.some((label) => isLedAstray(label, named)));
      const offLines = clear.slice(0, 4).find((list) => !list.some(({ box }) => hits(box, lines)));
      (offLines ?? clear[0] ?? lists[0])?.forEach(write);
    }
    for (const mark of named.slice(0, MOST_LABELS)) {
      if (chart.placedLabels.some((label) => label.mark === mark)) continue;
      const places = placesAround(mark, widthOf(mark)).filter(
        (place) => isFree(place) && isUnmistakable(place, mark, marks),
      );
      const ordered = places.filter((at) => !chart.placedLabels.some((other) => areSwapped({ mark, ...at }, other)));
      const clear = ordered.filter(({ anchor }) => !isLedAstray({ mark, anchor }, named));
      const place = clear.slice(0, 8).find(({ box }) => !hits(box, lines)) ?? clear[0] ?? ordered[0] ?? places[0];
      if (place) write({ mark, ...place });
      else chart.unnamedMarks.push(mark.name);
    }
    context.restore();
  },
};

/** Rising heights, moved as little as keeps them a step apart: each crowd is centred on its mean. */
function spreadApart(heights, step, area) {
  const topOf = ({ sum, count }) =>
    Math.min(Math.max(sum / count - (step * (count - 1)) / 2, area.top), area.bottom - step * (count - 1));
  const crowds = [];
  for (const height of heights) {
    let crowd = { sum: height, count: 1 };
    while (crowds.length > 0 && topOf(crowds.at(-1)) + step * crowds.at(-1).count > topOf(crowd)) {
      const above = crowds.pop();
      crowd = { sum: above.sum + crowd.sum, count: above.count + crowd.count };
    }
    crowds.push(crowd);
  }
  return crowds.flatMap((crowd) => Array.from({ length: crowd.count }, (_, index) => topOf(crowd) + step * index));
}

/** The lines from the top of the chart down, by where they end. */
const linesByEnd = (chart) => chart.data.datasets.toSorted((a, b) => b.data.at(-1).y - a.data.at(-1).y);

/** The items of a key for a chart whose lines got numbers, and none for one whose lines got their names. */
function numberedKey(chart) {
  if (!chart.numbersLines) return [];
  return linesByEnd(chart).map((dataset, index) => {
    const item = element("li", {}, element("b", {}, String(index + 1)), `\u00a0${dataset.label}`);
    item.style.color = dataset.borderColor;
    return item;
  });
}

/**
 * Names each line in the right margin, in the order of the lines' ends, pushed apart where those are close. Where the
 * names would leave too little room for the lines, it writes numbers instead.
 */
const lineLabels = {
  id: "lineLabels",
  beforeLayout(chart) {
    chart.ctx.font = labelFont(false);
    const widthOf = (text) => chart.ctx.measureText(text).width + 20;
    const margin = Math.max(...chart.data.datasets.map((dataset) => widthOf(dataset.label)));
    chart.numbersLines = chart.width - margin < NARROWEST_PLOT;
    chart.options.layout.padding.right = chart.numbersLines ? widthOf(String(chart.data.datasets.length)) : margin;
  },
  afterDatasetsDraw(chart) {
    const { ctx: context, chartArea: area } = chart;
    const ends = linesByEnd(chart).map((dataset) => ({
      dataset,
      end: chart.getDatasetMeta(chart.data.datasets.indexOf(dataset)).data.at(-1),
    }));
    const step = Math.min(LABEL_HEIGHT, (area.bottom - area.top) / ends.length);
    const places = spreadApart(
      ends.map(({ end }) => end.y),
      step,
      area,
    );
    context.save();
    context.font = labelFont(false);
    ends.forEach(({ dataset, end }, index) => {
      context.setLineDash([1, 2]);
      drawLeader(context, end, { x: area.right + 15, y: places[index] }, dataset.borderColor);
      context.setLineDash([]);
      drawLabel(
        context,
        chart.numbersLines ? String(index + 1) : dataset.label,
        area.right + 17,
        places[index],
        dataset.borderColor,
      );
    });
    context.restore();
  },
};
