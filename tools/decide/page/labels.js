// Chart.js plugins that write each name beside its point or line, so that no chart needs a legend of colours.

const LABEL_HEIGHT = 13;
const LONGEST_LABEL = 24;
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

/** The nearest place around a point where a label of this width covers nothing, if there is one. */
function freePlace(point, width, taken, area) {
  for (const distance of [9, 18, 28, 40, 54, 70]) {
    for (const degrees of [180, 0, -90, 90, -145, 145, -35, 35, -115, 115, -65, 65]) {
      const [across, down] = [Math.cos, Math.sin].map((wave) => wave((degrees * Math.PI) / 180));
      const anchor = { x: point.x + across * distance, y: point.y + down * distance };
      const left = anchor.x - (Math.abs(across) < 0.1 ? width / 2 : across < 0 ? width : 0);
      const top = anchor.y - (LABEL_HEIGHT / 2) * (1 - down);
      const box = { left, top, right: left + width, bottom: top + LABEL_HEIGHT };
      const inside = box.left > area.left && box.right < area.right && box.top > area.top && box.bottom < area.bottom;
      if (inside && !taken.some((other) => overlaps(box, other))) return { box, anchor, distance };
    }
  }
  return null;
}

/** Labels the points that have a `name`, the frontier's first. One that finds no room keeps its tooltip. */
const pointLabels = {
  id: "pointLabels",
  afterDatasetsDraw(chart) {
    const context = chart.ctx;
    const marks = chart.data.datasets.flatMap((dataset, index) =>
      chart.getDatasetMeta(index).data.map(({ x, y }, at) => ({ ...dataset.data[at], x, y, colour: dataset.borderColor })),
    );
    const named = marks.filter((mark) => mark.name).sort((a, b) => b.onFrontier - a.onFrontier);
    const taken = marks.map(({ x, y }) => ({ left: x - 6, right: x + 6, top: y - 6, bottom: y + 6 }));
    const corners = marks.filter((mark) => !mark.row);
    for (let index = 1; index < corners.length; ++index) {  // The frontier's level stretches would strike a name out.
      const [from, to] = [corners[index - 1], corners[index]];
      taken.push({ left: from.x, right: to.x, top: from.y, bottom: from.y });
    }
    context.save();
    for (const mark of named.slice(0, 100)) {
      context.font = labelFont(mark.onFrontier);
      const text = shortened(mark.name);
      const place = freePlace(mark, context.measureText(text).width, taken, chart.chartArea);
      if (!place) continue;
      taken.push({ ...place.box, left: place.box.left - 4, right: place.box.right + 4 });
      if (place.distance > 9) drawLeader(context, mark, place.anchor, mark.colour);
      drawLabel(context, text, place.box.left, place.box.top + LABEL_HEIGHT / 2, mark.colour);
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

/** Names each line in the right margin, in the order of the lines' ends, pushed apart where those are close. */
const lineLabels = {
  id: "lineLabels",
  beforeLayout(chart) {
    chart.ctx.font = labelFont(false);
    const widths = chart.data.datasets.map((dataset) => chart.ctx.measureText(shortened(dataset.label)).width);
    chart.options.layout.padding.right = Math.max(0, ...widths) + 20;
  },
  afterDatasetsDraw(chart) {
    const { ctx: context, chartArea: area } = chart;
    const ends = chart.data.datasets
      .map((dataset, index) => ({ dataset, end: chart.getDatasetMeta(index).data.at(-1) }))
      .sort((a, b) => a.end.y - b.end.y);
    const step = Math.min(LABEL_HEIGHT, (area.bottom - area.top) / ends.length);
    const places = spreadApart(ends.map(({ end }) => end.y), step, area);
    context.save();
    context.font = labelFont(false);
    ends.forEach(({ dataset, end }, index) => {
      context.setLineDash([1, 2]);
      drawLeader(context, end, { x: area.right + 15, y: places[index] }, dataset.borderColor);
      context.setLineDash([]);
      drawLabel(context, shortened(dataset.label), area.right + 17, places[index], dataset.borderColor);
    });
    context.restore();
  },
};
